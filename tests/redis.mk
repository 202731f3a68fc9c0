# The provider exports only its entry, so the tests link the parts that they call directly.
REDIS_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/redis/*_test.c))

$(REDIS_TESTS): $(REDIS_BUILD)/url.o $(REDIS_BUILD)/reply.o
$(REDIS_TESTS): private TEST_LIBS += $(shell pkg-config --libs $(PROVIDER_PACKAGE_redis))
$(BUILD)/tests/redis/%.o: COMPILE += $(REDIS_DEFINES) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PROVIDER_PACKAGE_redis)))
