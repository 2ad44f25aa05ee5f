# The fuzz targets still build, and hold on their seeds. It reuses the build of address-sanitizer.sh.
ASAN_OPTIONS=detect_leaks=0 make fuzz-seeds PRESET=asan
