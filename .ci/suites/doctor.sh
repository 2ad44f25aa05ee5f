# Doctor on Microsoft's real packages: the GPU wheel, and the libraries for Windows and macOS.
make test-doctor
