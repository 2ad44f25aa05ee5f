# Bundles of generated libraries and of real packages, and the C manual's programs.
make test-bundle
