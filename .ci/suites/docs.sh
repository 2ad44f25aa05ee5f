# Every snippet in the docs that no other suite runs.
make test-docs
