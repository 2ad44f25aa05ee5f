.PHONY: test-docs

# The docs' snippets, against an installed tree.
test-docs: build-tests
	$(PYTHON) -m pytest --numprocesses $(JOBS) tests/docs/run_snippets.py $(ARGS)
