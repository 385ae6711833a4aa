/* Sets of ASCII characters, as string literals for str_only(), strspn() and alphabets. */
#ifndef THINCTL_BASE_ASCII_H
#define THINCTL_BASE_ASCII_H

#define ASCII_LOWER "abcdefghijklmnopqrstuvwxyz"
#define ASCII_UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ASCII_DIGITS "0123456789"
/* These two are in the order of the base64 alphabet, which is built from them. */
#define ASCII_LETTERS ASCII_UPPER ASCII_LOWER
#define ASCII_ALNUM ASCII_LETTERS ASCII_DIGITS
#define ASCII_HEX_LOWER ASCII_DIGITS "abcdef"
#define ASCII_HEX ASCII_HEX_LOWER "ABCDEF"

#endif
