# Builds the examples against an installed libresult. `make STATIC=1` links everything statically.
ifdef STATIC
LDFLAGS += -static
PKG_CONFIG_FLAGS = --static
endif

all: write_profile list_sums top_ten

write_profile list_sums: MODULE = result
top_ten: MODULE = result-convert

%: %.c
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< \
		$(shell pkg-config $(PKG_CONFIG_FLAGS) --cflags --libs $(MODULE))
