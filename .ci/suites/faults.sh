# Full and read-only disks give output-failed, and leave no part of a file.
make test-faults
