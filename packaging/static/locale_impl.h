/*
 * Takes the place of a private header of musl, so that its iconv.c compiles against glibc. That
 * file switches the thread to a UTF-8 locale to read and write UTF-8. Here libunistring does both.
 */
#ifndef PACKAGING_STATIC_LOCALE_IMPL_H
#define PACKAGING_STATIC_LOCALE_IMPL_H

#include <locale.h>
#include <unistr.h>

#define CURRENT_LOCALE ((locale_t){NULL})
#define UTF8_LOCALE NULL

/* Both libraries answer -1 for a bad sequence, and -2 for one that is cut short. */
#define mbrtowc(character, bytes, length, state)                                                   \
    ((size_t)u8_mbtoucr((ucs4_t *)(character), (const uint8_t *)(bytes), length))
#define wctomb(bytes, character) u8_uctomb((uint8_t *)(bytes), character, 4)

#endif
