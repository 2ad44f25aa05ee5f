.PHONY: test-faults

# Full and read-only disks. They are mounted in a user namespace, which needs no root.
test-faults: build-tests
	unshare --map-root-user --mount $(PYTHON) -m pytest --numprocesses $(JOBS) tests/faults/full_disk.py
