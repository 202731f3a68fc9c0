# A keeper's trials are set up as the upkeep tests' are.
$(BUILD)/tests/crash/keeper_test: $(BUILD)/tests/upkeep/site.o $(BUILD)/tests/segment/machine.o
