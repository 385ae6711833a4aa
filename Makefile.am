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
# No pattern is ever compiled to machine code, so PCRE2 never calls these.
UNUSED_JIT = pcre2_jit_match_8 _pcre2_jit_free_8 _pcre2_jit_get_size_8 \
	_pcre2_jit_check_exec_8 _pcre2_jit_get_target_8
AGENT_LINKAGE = -static $(UNUSED_JIT:%=-Wl,--defsym=%=abort)
# The agent travels with every wiping run, and spends its time in the kernel and the libraries.
SMALL = -Os -fno-asynchronous-unwind-tables -fno-unwind-tables
$(libagent_a_OBJECTS): override CFLAGS += $(SMALL)
endif

LIBS_BUT_ARCHIVE = $(CRYPTO_LIBS) $(YAML_LIBS) $(ZSTD_LIBS) $(PCRE2_LIBS) $(JANSSON_LIBS) -lm
LIBRARIES_USED = $(ARCHIVE_LIBS) $(LIBS_BUT_ARCHIVE)
STATIC_LIBRARIES_USED = $(LIBRARIES_USED) $(ZLIB_LIBS) $(LZMA_LIBS) $(ACL_LIBS) $(NETTLE_LIBS) -lbz2 \
	-lpthread

bin_PROGRAMS = thinctl thin-bundle
thinctl_SOURCES = src/cli/thinctl.c
# It only writes the thin, and the shared libarchive would load eleven libraries at every start.
ARCHIVE_WRITER = $(patsubst -l%,-l:lib%.a,$(ARCHIVE_LIBS) $(NETTLE_LIBS) $(ACL_LIBS)) $(ZLIB_LIBS)
thinctl_LDADD = libmaster.a libcommon.a $(ARCHIVE_WRITER) $(LIBS_BUT_ARCHIVE)
thinctl_DEPENDENCIES = libmaster.a libcommon.a
thin_bundle_SOURCES = src/cli/bundle/thin_bundle.c
thin_bundle_LDADD = libmaster.a libcommon.a $(LIBRARIES_USED)

# What travels is a stripped copy; these keep the symbols for a debugger.
noinst_PROGRAMS = thinctl-agent.debug thinctl-engine.debug
pkglibexec_SCRIPTS = thinctl-agent thinctl-engine
thinctl_agent_debug_SOURCES = thin/main.c
thinctl_agent_debug_LDFLAGS = $(AM_LDFLAGS) $(AGENT_LINKAGE)
thinctl_agent_debug_LDADD = libagent.a libcommon.a $(STATIC_LIBRARIES_USED)
thinctl_engine_debug_SOURCES = src/cli/bundle/engine.c
thinctl_engine_debug_LDFLAGS = $(thinctl_agent_debug_LDFLAGS)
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

SHIM_LINES = shim/become_line.c shim/bundle_line.c shim/raw_line.c shim/shim_line.c

shim/%_line.c: shim/%.sh shim/common.sh shim/place.sh shim/fold.awk
	$(AM_V_GEN)$(MKDIR_P) shim && $(AWK) -v name=$*_line -v lines=$(filter bundle,$*) \
	    -f $(srcdir)/shim/fold.awk $< >$@.new && mv $@.new $@

states/ansible/warm_program.c: states/ansible/warm.py states/ansible/embed.awk
	$(AM_V_GEN)$(MKDIR_P) states/ansible && $(AWK) -v name=warm_program \
	    -f $(srcdir)/states/ansible/embed.awk $< >$@.new && mv $@.new $@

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
nodist_libmaster_a_SOURCES = $(SHIM_LINES)
CLEANFILES = $(pkglibexec_SCRIPTS) $(CROSS_AGENTS) $(SHIM_LINES) $(man_MANS) \
	$(bashcompletion_DATA) $(nodist_libagent_a_SOURCES)

libcommon_a_SOURCES = \
	src/base/arena.c \
	src/base/arena.h \
	src/base/banned.h \
	src/base/buf.c \
	src/base/buf.h \
	src/base/cleaner.c \
	src/base/cleaner.h \
	src/base/clock.c \
	src/base/clock.h \
	src/base/digest.c \
	src/base/digest.h \
	src/base/encode.c \
	src/base/encode.h \
	src/base/err.c \
	src/base/err.h \
	src/base/fs.c \
	src/base/fs.h \
	src/base/local_socket.c \
	src/base/local_socket.h \
	src/base/log.c \
	src/base/log.h \
	src/base/macros.h \
	src/base/memo.c \
	src/base/memo.h \
	src/base/path.c \
	src/base/path.h \
	src/base/proc.c \
	src/base/proc.h \
	src/base/process_table.c \
	src/base/process_table.h \
	src/base/pulse.c \
	src/base/pulse.h \
	src/base/random.c \
	src/base/random.h \
	src/base/regex.c \
	src/base/regex.h \
	src/base/secret.c \
	src/base/secret.h \
	src/base/spell.c \
	src/base/spell.h \
	src/base/str.c \
	src/base/str.h \
	src/base/utf8.c \
	src/base/utf8.h \
	src/base/words.c \
	src/base/words.h \
	src/data/args.c \
	src/data/args.h \
	src/data/compare.c \
	src/data/compare.h \
	src/data/container.c \
	src/data/container.h \
	src/data/contents.c \
	src/data/contents.h \
	src/data/json.c \
	src/data/json.h \
	src/data/json_extras.c \
	src/data/json_extras.h \
	src/data/mask.c \
	src/data/mask.h \
	src/data/merge.c \
	src/data/merge.h \
	src/data/show.c \
	src/data/show.h \
	src/data/value.c \
	src/data/value.h \
	src/data/yaml.h \
	src/data/yaml_dump.c \
	src/data/yaml_load.c \
	src/data/yaml_scalar.c \
	src/wire/channel.c \
	src/wire/channel.h \
	src/wire/codec.c \
	src/wire/codec.h \
	src/wire/frame.c \
	src/wire/frame.h \
	src/wire/options.c \
	src/wire/options.h \
	src/wire/result.c \
	src/wire/result.h \
	src/wire/stream.c \
	src/wire/stream.h

libmaster_a_SOURCES = \
	src/bundle/age.c \
	src/bundle/age.h \
	src/bundle/keys.c \
	src/bundle/keys.h \
	src/bundle/launcher.c \
	src/bundle/launcher.h \
	src/bundle/payload.c \
	src/bundle/payload.h \
	src/bundle/thin.c \
	src/bundle/thin.h \
	src/bundle/tree.c \
	src/bundle/tree.h \
	src/cli/bundle/apply.c \
	src/cli/bundle/apply.h \
	src/cli/bundle/build.c \
	src/cli/bundle/describe.c \
	src/cli/bundle/describe.h \
	src/cli/bundle/members.c \
	src/cli/bundle/passphrase.c \
	src/cli/bundle/passphrase.h \
	src/cli/bundle/plan.c \
	src/cli/bundle/plan.h \
	src/cli/bundle/sources.c \
	src/cli/bundle/withheld.c \
	src/cli/bundle/withheld.h \
	src/cli/command_line.c \
	src/cli/command_line.h \
	src/cli/complete.c \
	src/cli/complete.h \
	src/cli/config.c \
	src/cli/config.h \
	src/cli/derived.c \
	src/cli/derived.h \
	src/cli/help.c \
	src/cli/help.h \
	src/cli/hosts.c \
	src/cli/hosts.h \
	src/cli/metrics.c \
	src/cli/metrics.h \
	src/cli/output.c \
	src/cli/output.h \
	src/cli/output_highstate.c \
	src/cli/output_nested.c \
	src/cli/program.c \
	src/cli/program.h \
	src/cli/progress.c \
	src/cli/progress.h \
	src/cli/prompt.c \
	src/cli/prompt.h \
	src/cli/record.c \
	src/cli/record.h \
	src/cli/report.c \
	src/cli/report.h \
	src/cli/request.c \
	src/cli/request.h \
	src/cli/run.c \
	src/cli/run.h \
	src/cli/settings.c \
	src/cli/settings.h \
	src/cli/settings_table.c \
	src/cli/tally.c \
	src/cli/tally.h \
	src/fleet/ansible_inventory.c \
	src/fleet/ansible_inventory.h \
	src/fleet/askpass.c \
	src/fleet/askpass.h \
	src/fleet/connect.c \
	src/fleet/connect.h \
	src/fleet/credentials.c \
	src/fleet/credentials.h \
	src/fleet/fanout.c \
	src/fleet/fanout.h \
	src/fleet/host_settings.c \
	src/fleet/host_settings.h \
	src/fleet/interrupt.c \
	src/fleet/interrupt.h \
	src/fleet/job.c \
	src/fleet/job.h \
	src/fleet/link.c \
	src/fleet/link.h \
	src/fleet/login.c \
	src/fleet/login.h \
	src/fleet/mine.c \
	src/fleet/mine.h \
	src/fleet/pack.c \
	src/fleet/pack.h \
	src/fleet/pool.c \
	src/fleet/pool.h \
	src/fleet/questions.c \
	src/fleet/raw.c \
	src/fleet/raw.h \
	src/fleet/roster.c \
	src/fleet/roster.h \
	src/fleet/roster_ansible.c \
	src/fleet/roster_ssh_config.c \
	src/fleet/salt_key.c \
	src/fleet/salt_key.h \
	src/fleet/session.c \
	src/fleet/session.h \
	src/fleet/target.c \
	src/fleet/target.h \
	src/fleet/worker.c \
	src/fleet/worker.h \
	src/jinja/ast.h \
	src/jinja/bigint.c \
	src/jinja/bigint.h \
	src/jinja/builtin.c \
	src/jinja/builtin.h \
	src/jinja/engine.h \
	src/jinja/evaluate.c \
	src/jinja/execute.c \
	src/jinja/jinja.h \
	src/jinja/lexer.c \
	src/jinja/lexer.h \
	src/jinja/literal.c \
	src/jinja/literal.h \
	src/jinja/loop.c \
	src/jinja/macro.c \
	src/jinja/operators.c \
	src/jinja/operators.h \
	src/jinja/parse_expression.c \
	src/jinja/parse_statement.c \
	src/jinja/parser.c \
	src/jinja/parser.h \
	src/jinja/render.c \
	src/jinja/runtime.c \
	src/jinja/runtime.h \
	src/jinja/scope.c \
	src/jinja/templates.c \
	src/jinja/undefined.c \
	src/sls/check.c \
	src/sls/check.h \
	src/sls/content.c \
	src/sls/content.h \
	src/sls/detach.c \
	src/sls/detach.h \
	src/sls/downloads.c \
	src/sls/downloads.h \
	src/sls/extend.c \
	src/sls/file_tree.c \
	src/sls/file_tree.h \
	src/sls/function.c \
	src/sls/function.h \
	src/sls/gpg.c \
	src/sls/gpg.h \
	src/sls/grain_programs.c \
	src/sls/grain_programs.h \
	src/sls/grant.c \
	src/sls/grant.h \
	src/sls/high.c \
	src/sls/high.h \
	src/sls/host.c \
	src/sls/host.h \
	src/sls/low.c \
	src/sls/match.c \
	src/sls/match.h \
	src/sls/objects.c \
	src/sls/objects.h \
	src/sls/pillar.c \
	src/sls/pillar.h \
	src/sls/place.c \
	src/sls/place.h \
	src/sls/renderer.c \
	src/sls/renderer.h \
	src/sls/requisites.c \
	src/sls/requisites.h \
	src/sls/roots.c \
	src/sls/roots.h \
	src/sls/run.c \
	src/sls/run.h \
	src/sls/serve.c \
	src/sls/serve.h \
	src/sls/state_functions.c \
	src/sls/state_functions.h \
	src/sls/template.c \
	src/sls/template.h \
	src/sls/top.c \
	src/sls/top.h \
	src/sls/verify.c

libagent_a_SOURCES = \
	states/families.c \
	states/families.h \
	thin/accounts.c \
	thin/accounts.h \
	thin/agent.h \
	thin/content.c \
	thin/content.h \
	thin/environment.c \
	thin/environment.h \
	thin/family.h \
	thin/function.c \
	thin/function.h \
	thin/master.c \
	thin/master.h \
	thin/pre_flight.c \
	thin/pre_flight.h \
	thin/runner/check.c \
	thin/runner/conditions.c \
	thin/runner/file_test.c \
	thin/runner/file_test.h \
	thin/runner/invoke.c \
	thin/runner/order.c \
	thin/runner/parallel.c \
	thin/runner/plan.c \
	thin/runner/plan.h \
	thin/runner/salt_states.c \
	thin/runner/salt_states.h \
	thin/runner/slots.c \
	thin/runner/support.c \
	thin/scratch_dir.c \
	thin/scratch_dir.h \
	thin/serve.c \
	thin/start.c \
	thin/start.h \
	thin/state.c \
	thin/state.h \
	thin/store.c \
	thin/store.h \
	thin/tool.c \
	thin/tool.h

# A family of filters, functions or states lists its own files.
include src/jinja/library/sources.am
include src/sls/ansible/sources.am
include src/sls/filters/sources.am
include src/sls/functions/sources.am
include states/account/sources.am
include states/ansible/sources.am
include states/archive/sources.am
include states/command/sources.am
include states/deploy/sources.am
include states/edit/sources.am
include states/file/sources.am
include states/grains/sources.am
include states/jobs/sources.am
include states/network/sources.am
include states/pkg/sources.am
include states/service/sources.am
include states/system/sources.am
include states/test/sources.am
include thin/grains/sources.am
include thin/janitor/sources.am
include thin/jobs/sources.am

check_PROGRAMS = tests/unit/unit
tests_unit_unit_SOURCES = tests/unit/unit.c
tests_unit_unit_LDADD = libcommon.a $(LIBRARIES_USED) $(CMOCKA_LIBS)
TESTS = $(check_PROGRAMS)

# For contrib/fuzz, which configures a build with clang.
EXTRA_PROGRAMS = tests/fuzz/bundle tests/fuzz/compiler tests/fuzz/frames tests/fuzz/template
FUZZ_SHARED = tests/fuzz/fuzz.h tests/fuzz/host.c
FUZZ_LINKED = libmaster.a libcommon.a $(LIBRARIES_USED)
tests_fuzz_bundle_SOURCES = tests/fuzz/bundle.c tests/fuzz/fuzz.h
tests_fuzz_bundle_LDADD = $(FUZZ_LINKED)
tests_fuzz_bundle_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_compiler_SOURCES = tests/fuzz/compiler.c $(FUZZ_SHARED)
tests_fuzz_compiler_LDADD = $(FUZZ_LINKED)
tests_fuzz_compiler_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_frames_SOURCES = tests/fuzz/frames.c $(FUZZ_SHARED)
tests_fuzz_frames_LDADD = $(FUZZ_LINKED)
tests_fuzz_frames_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_template_SOURCES = tests/fuzz/template.c $(FUZZ_SHARED)
tests_fuzz_template_LDADD = $(FUZZ_LINKED)
tests_fuzz_template_LDFLAGS = -fsanitize=fuzzer

EXTRA_DIST = .clang-format .clang-tidy .flake8 README.md contrib docs shim/become.sh \
	shim/bundle.sh shim/common.sh shim/fold.awk shim/place.sh shim/raw.sh shim/shim.sh \
	states/ansible/embed.awk states/ansible/warm.py tests

# Whole folders are distributed, so what a build left in them must go.
dist-hook:
	cd $(distdir) && chmod -R u+w docs contrib && rm -f $(man_MANS) $(bashcompletion_DATA)
	cd $(distdir)/tests && chmod -R u+w . && rm -rf unit/unit unit/.deps unit/.dirstamp \
	    unit/*.o unit/*.log unit/*.trs fuzz/.deps fuzz/.dirstamp

tidy:
	cd $(srcdir) && printf '%s\n' $(TIDY_SOURCES) | xargs -P "$$(nproc)" -I {} \
	    clang-tidy --quiet --extra-arg=-fno-caret-diagnostics {} -- -std=c11 $(DEFS) $(AM_CPPFLAGS)

.PHONY: tidy
