AC_PREREQ([2.69])
AC_INIT([thinctl], [0.2.0])
AC_CONFIG_SRCDIR([src/cli/thinctl.c])
AC_CONFIG_AUX_DIR([.build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_CHECK_TOOL([STRIP], [strip])

dnl Everything that is missing is gathered first, so that one apt-get command can be given.
missing=
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"],
	[AC_MSG_ERROR([pkg-config is missing. On Debian: apt-get install pkg-config])])

dnl NEED_LIBRARY(PREFIX, pkg-config name, Debian package)
AC_DEFUN([NEED_LIBRARY], [
	AC_MSG_CHECKING([for $2])
	AS_IF([$PKG_CONFIG --exists $2], [
		AC_MSG_RESULT([yes])
		DEPS_CFLAGS="$DEPS_CFLAGS `$PKG_CONFIG --cflags $2`"
		AC_SUBST([$1_LIBS], [`$PKG_CONFIG --libs $2`])
	], [
		AC_MSG_RESULT([no])
		missing="$missing $3"
	])
])
NEED_LIBRARY([ARCHIVE], [libarchive], [libarchive-dev])
NEED_LIBRARY([CRYPTO], [libcrypto], [libssl-dev])
NEED_LIBRARY([YAML], [yaml-0.1], [libyaml-dev])
NEED_LIBRARY([ZSTD], [libzstd], [libzstd-dev])
NEED_LIBRARY([PCRE2], [libpcre2-8], [libpcre2-dev])
NEED_LIBRARY([SQLITE], [sqlite3], [libsqlite3-dev])
dnl What the agent's static libarchive needs in turn.
NEED_LIBRARY([ZLIB], [zlib], [zlib1g-dev])
NEED_LIBRARY([LZMA], [liblzma], [liblzma-dev])
NEED_LIBRARY([ACL], [libacl], [libacl1-dev])
NEED_LIBRARY([NETTLE], [nettle], [nettle-dev])
AC_CHECK_HEADER([bzlib.h], [], [missing="$missing libbz2-dev"])
AC_SUBST([DEPS_CFLAGS])
AS_IF([test -n "$missing"],
	[AC_MSG_ERROR([libraries are missing. On Debian: apt-get install$missing])])

AC_MSG_CHECKING([for cmocka])
AS_IF([$PKG_CONFIG --exists cmocka],
	[have_cmocka=yes; AC_SUBST([CMOCKA_LIBS], [`$PKG_CONFIG --libs cmocka`])],
	[have_cmocka="no (make check needs it. On Debian: apt-get install libcmocka-dev)"])
AC_MSG_RESULT([$have_cmocka])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers], [use ASan and UBSan, and so a dynamic agent])])
AM_CONDITIONAL([SANITIZERS], [test "$enable_sanitizers" = yes])

AS_IF([test "$enable_sanitizers" != yes], [
	AC_MSG_CHECKING([whether programs can be linked statically])
	saved_LDFLAGS=$LDFLAGS
	LDFLAGS="$LDFLAGS -static"
	AC_LINK_IFELSE([AC_LANG_PROGRAM()], [AC_MSG_RESULT([yes])],
		[AC_MSG_ERROR([the static C library is missing. On Debian: apt-get install libc6-dev])])
	LDFLAGS=$saved_LDFLAGS
])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
