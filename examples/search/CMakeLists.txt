add_executable(ortkit-search main.cpp embedder.cpp word_piece.cpp)
ortkit_configure(ortkit-search)
target_link_libraries(ortkit-search PRIVATE ortkit::ortkit)
