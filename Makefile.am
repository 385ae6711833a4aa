AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir) -include $(srcdir)/src/base/banned.h \
	-D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DPCRE2_CODE_UNIT_WIDTH=8 \
	-DOPENSSL_SUPPRESS_DEPRECATED -DPKGLIBEXECDIR='"$(pkglibexecdir)"' $(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wvla $(WERROR) \
	-fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro,-z,now
ARFLAGS = cr

if SANITIZERS
AM_CFLAGS += -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
	-fno-omit-frame-pointer
else
AM_CPPFLAGS += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
# No pattern is ever compiled to machine code, and nothing is compressed with bzip2. So the
# libraries never call these.
NEVER_CALLED = BZ2_compressBlock pcre2_jit_match_8 _pcre2_jit_free_8 _pcre2_jit_get_size_8 \
	_pcre2_jit_check_exec_8 _pcre2_jit_get_target_8
AGENT_LINKAGE = -static -Wl,-T,$(srcdir)/thin/serve/agent.ld $(NEVER_CALLED:%=-Wl,--defsym=%=abort)
# src/cli/bundle/static_libc.h has the reason.
NEED_SHARED_OBJECTS = dlopen getaddrinfo getgrgid gethostbyname getpwuid
ENGINE_LINKAGE = $(foreach name,$(NEED_SHARED_OBJECTS), \
	-Wl,--wrap=$(name),--defsym=__wrap_$(name)=static_$(name))
# The agent travels with every wiping run, and spends its time in the kernel and the libraries.
SMALL = -Os -fno-asynchronous-unwind-tables -fno-unwind-tables
$(libagent_a_OBJECTS): override CFLAGS += $(SMALL)
endif

LIBS_BUT_ARCHIVE = $(CRYPTO_LIBS) $(YAML_LIBS) $(ZSTD_LIBS) $(PCRE2_LIBS) -lm
LIBRARIES_USED = $(ARCHIVE_LIBS) $(LIBS_BUT_ARCHIVE)
STATIC_LIBRARIES_USED = $(LIBRARIES_USED) $(ZLIB_LIBS) $(LZMA_LIBS) $(ACL_LIBS) $(NETTLE_LIBS) -lbz2 \
	-lpthread

bin_PROGRAMS = thinctl thin-bundle
thinctl_SOURCES = src/cli/thinctl.c
# It only writes the thin, and the shared libarchive would load eleven libraries at every start.
ARCHIVE_WRITER = $(patsubst -l%,-l:lib%.a,$(ARCHIVE_LIBS) $(NETTLE_LIBS) $(ACL_LIBS)) $(ZLIB_LIBS)
thinctl_LDADD = libmaster.a libcommon.a $(ARCHIVE_WRITER) $(LIBS_BUT_ARCHIVE) $(SQLITE_LIBS)
thinctl_DEPENDENCIES = libmaster.a libcommon.a
thin_bundle_SOURCES = src/cli/bundle/thin_bundle.c
thin_bundle_LDADD = libmaster.a libcommon.a $(LIBRARIES_USED)

# What travels is a stripped copy; these keep the symbols for a debugger.
noinst_PROGRAMS = thinctl-agent.debug thinctl-engine.debug
pkglibexec_SCRIPTS = thinctl-agent thinctl-engine
thinctl_agent_debug_SOURCES = thin/serve/main.c
thinctl_agent_debug_LDFLAGS = $(AM_LDFLAGS) $(AGENT_LINKAGE)
thinctl_agent_debug_LDADD = libagent.a libcommon.a $(STATIC_LIBRARIES_USED)
thinctl_engine_debug_SOURCES = src/cli/bundle/engine.c src/cli/bundle/no_history.c \
	src/cli/bundle/static_libc.c src/cli/bundle/static_libc.h
thinctl_engine_debug_LDFLAGS = $(thinctl_agent_debug_LDFLAGS) $(ENGINE_LINKAGE)
thinctl_engine_debug_LDADD = libmaster.a $(thinctl_agent_debug_LDADD)

if SANITIZERS
STRIP_LEVEL = --strip-debug
endif

# contrib/cross-thins builds these, and they are installed if they are there.
CROSS_AGENTS = $(foreach arch,x86_64 aarch64 armhf,$(pkglibexec_SCRIPTS:=-$(arch)))

install-exec-hook:
	$(MKDIR_P) "$(DESTDIR)$(pkglibexecdir)"
	for agent in $(CROSS_AGENTS); do \
	    [ ! -f $$agent ] || $(INSTALL_SCRIPT) $$agent "$(DESTDIR)$(pkglibexecdir)" || exit; done

uninstall-hook:
	for agent in $(CROSS_AGENTS); do rm -f "$(DESTDIR)$(pkglibexecdir)/$$agent"; done

$(pkglibexec_SCRIPTS): %: %.debug
	$(AM_V_GEN)$(STRIP) $(STRIP_LEVEL) -o $@ $<

SHIM_LINES = shim/become_line.c shim/boot_line.c shim/bundle_line.c shim/look_line.c \
	shim/raw_line.c shim/shim_line.c

shim/%_line.c: shim/%.sh shim/common.sh shim/require.sh shim/thin_dir.sh shim/fold.awk
	$(AM_V_GEN)$(MKDIR_P) shim && $(AWK) -v name=$*_line -v lines=$(filter bundle,$*) \
	    -f $(srcdir)/shim/fold.awk $< >$@.new && mv $@.new $@

states/ansible/warm_program.c: states/ansible/warm.py states/ansible/embed.awk
	$(AM_V_GEN)$(MKDIR_P) states/ansible && $(AWK) -v name=warm_program \
	    -f $(srcdir)/states/ansible/embed.awk $< >$@.new && mv $@.new $@

# The master gets the agent's argument tables from a program that prints them as C. A build that
# cannot run what it compiles names another build's table in NATIVE_SIGNATURES.
noinst_PROGRAMS += print-signatures
print_signatures_SOURCES = thin/serve/print_signatures.c
print_signatures_LDADD = $(thinctl_agent_debug_LDADD)
SIGNATURES = src/sls/signatures/table.c

$(SIGNATURES): $(or $(NATIVE_SIGNATURES),print-signatures)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(if $(NATIVE_SIGNATURES),cat $<,./$<) >$@.new && mv $@.new $@

man_MANS = docs/man/thin-bundle.1 docs/man/thinctl.1 docs/man/thinctl.conf.5

docs/man/%: docs/man/%.in docs/man/fill.awk docs/reference/settings.md
	$(AM_V_GEN)$(MKDIR_P) docs/man && $(AWK) -f $(srcdir)/docs/man/fill.awk \
	    $(srcdir)/docs/reference/settings.md $< >$@.new && mv $@.new $@

# bash looks for a completion under its command's name.
contrib/completions/thinctl: contrib/completions/thinctl.bash
	$(AM_V_GEN)$(MKDIR_P) contrib/completions && cp $< $@

bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = contrib/completions/thinctl
fishcompletiondir = $(datadir)/fish/vendor_completions.d
fishcompletion_DATA = contrib/completions/thinctl.fish
zshcompletiondir = $(datadir)/zsh/site-functions
zshcompletion_DATA = contrib/completions/_thinctl

noinst_LIBRARIES = libagent.a libcommon.a libmaster.a
nodist_libagent_a_SOURCES = states/ansible/warm_program.c
nodist_libmaster_a_SOURCES = $(SHIM_LINES) $(SIGNATURES)
CLEANFILES = $(pkglibexec_SCRIPTS) $(CROSS_AGENTS) $(SHIM_LINES) $(man_MANS) \
	$(bashcompletion_DATA) $(nodist_libagent_a_SOURCES) $(SIGNATURES)

# Each folder lists its own files.
libagent_a_SOURCES =
libcommon_a_SOURCES =
libmaster_a_SOURCES =
include src/sources.am
include states/sources.am
include thin/sources.am

check_PROGRAMS = tests/unit/gate tests/unit/resource tests/unit/unit
tests_unit_gate_SOURCES = tests/unit/gate.c
tests_unit_gate_LDADD = libagent.a libcommon.a $(LIBRARIES_USED) $(CMOCKA_LIBS)
tests_unit_resource_SOURCES = tests/unit/resource.c
tests_unit_resource_LDADD = libagent.a libcommon.a $(LIBRARIES_USED) $(CMOCKA_LIBS)
tests_unit_unit_SOURCES = tests/unit/unit.c
tests_unit_unit_LDADD = libcommon.a $(LIBRARIES_USED) $(CMOCKA_LIBS)
TESTS = $(check_PROGRAMS)

# For contrib/fuzz, which configures a build with clang.
EXTRA_PROGRAMS = tests/fuzz/bundle tests/fuzz/compiler tests/fuzz/formats tests/fuzz/frames \
	tests/fuzz/template
FUZZ_SHARED = tests/fuzz/fuzz.h tests/fuzz/host.c
FUZZ_LINKED = libmaster.a libcommon.a $(LIBRARIES_USED)
tests_fuzz_bundle_SOURCES = tests/fuzz/bundle.c tests/fuzz/fuzz.h
tests_fuzz_bundle_LDADD = $(FUZZ_LINKED)
tests_fuzz_bundle_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_compiler_SOURCES = tests/fuzz/compiler.c $(FUZZ_SHARED)
tests_fuzz_compiler_LDADD = $(FUZZ_LINKED)
tests_fuzz_compiler_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_formats_SOURCES = tests/fuzz/formats.c tests/fuzz/fuzz.h
tests_fuzz_formats_LDADD = $(FUZZ_LINKED)
tests_fuzz_formats_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_frames_SOURCES = tests/fuzz/frames.c $(FUZZ_SHARED)
tests_fuzz_frames_LDADD = $(FUZZ_LINKED)
tests_fuzz_frames_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_template_SOURCES = tests/fuzz/template.c $(FUZZ_SHARED)
tests_fuzz_template_LDADD = $(FUZZ_LINKED)
tests_fuzz_template_LDFLAGS = -fsanitize=fuzzer

EXTRA_DIST = .clang-format .clang-tidy .flake8 README.md contrib docs shim/become.sh \
	shim/bundle.sh shim/common.sh shim/fold.awk shim/thin_dir.sh shim/raw.sh shim/require.sh \
	shim/boot.sh shim/look.sh shim/shim.sh states/ansible/embed.awk states/ansible/warm.py tests \
	src/python/embed.awk src/python/runtime thin/serve/agent.ld

# Whole folders are distributed, so what a build left in them must go.
dist-hook:
	cd $(distdir) && chmod -R u+w docs contrib && rm -f $(man_MANS) $(bashcompletion_DATA)
	cd $(distdir)/tests && chmod -R u+w . && rm -rf unit/gate unit/resource unit/unit \
	    unit/.deps unit/.dirstamp unit/*.o unit/*.log unit/*.trs fuzz/.deps fuzz/.dirstamp

tidy:
	export TIDY_VERSION="$$(clang-tidy --version | grep version)"; \
	cd $(srcdir) && printf '%s\n' $(TIDY_SOURCES) | xargs -P "$$(nproc)" -I {} \
	    contrib/tidy {} -std=c11 $(DEFS) $(AM_CPPFLAGS)

# contrib/check calls this in the middle of distcheck, so that it can test that build.
copy-programs: all
	$(MKDIR_P) "$(COPY_TO)" && cp $(bin_PROGRAMS) $(pkglibexec_SCRIPTS) "$(COPY_TO)"

.PHONY: copy-programs tidy
