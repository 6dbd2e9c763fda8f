# Builds the examples against an installed libresult. `make STATIC=1` links everything statically.
ifdef STATIC
LDFLAGS += -static
PKG_CONFIG_FLAGS = --static
endif

CONVERTING = top_ten convert_in_memory cancel_import name_addresses

all: write_profile list_sums $(CONVERTING)

write_profile list_sums: MODULE = result
$(CONVERTING): MODULE = result-convert

%: %.c
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< \
		$(shell pkg-config $(PKG_CONFIG_FLAGS) --cflags --libs $(MODULE))
