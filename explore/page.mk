# Compiles the library for the browser and puts the page together. Run `make explore` at the root.
OUT := $(BUILD)/explore
CC := "$(BIN)/python" -m ziglang cc -target wasm32-wasi

# The linker drops what the page never calls. terminal.c words the messages as the command does.
SOURCES := $(filter-out src/core/os/% src/audit/% src/cuda/%,$(wildcard src/*/*.c src/mdp/*/*.c)) \
	cli/terminal.c $(wildcard explore/c/*.c)
OBJECTS := $(SOURCES:%.c=$(OUT)/%.o)
CFLAGS := -std=c11 -Os -DNDEBUG -ffp-contract=off -Wall -Wextra -Wshadow -Iinclude -Isrc -Icli \
	-DBSW_VERSION='""' -DBSW_NO_INSTANCES -DBSW_SMALL_CODE= -DBSW_HAS_scalar
KERNEL_FLAGS := -DBSW_ISA=scalar -DBSW_SIMD_HEADER='"cpu/simd/scalar.h"'

$(BUILD)/explore.html: $(OUT)/library.wasm $(wildcard explore/*.html explore/*.py explore/css/* explore/js/*) \
		examples/lake.csv
	"$(BIN)/python" explore/bundle.py $< $@

$(OUT)/library.wasm: $(OBJECTS)
	@$(CC) -Os -s -mexec-model=reactor -Wl,-z,stack-size=1048576 $^ -o $@

$(OUT)/%.o: %.c explore/page.mk
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(if $(filter %_kernels,$*),$(KERNEL_FLAGS)) -MMD -MP -MF $(@:.o=.d) -c $< -o $@

-include $(OBJECTS:.o=.d)
