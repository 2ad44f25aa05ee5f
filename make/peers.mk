.PHONY: bench-peers

# ortkit against its peers, for about six minutes. ARGS="--models rec cls --seconds 3", or ARGS=--help.
bench-peers: configure-tests
	@$(DEPS) peers
	$(BUILD) --target ortkit_cli peer_ortkit peer_c_api
	"$(ORTKIT_DEPS)/peers/bin/python" bench/peers/run.py $(ARGS)
