find_package(nlohmann_json 3.11 QUIET)
ortkit_use_headers(nlohmann_json::nlohmann_json nlohmann/json.hpp)
