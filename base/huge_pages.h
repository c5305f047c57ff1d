/*
 * Memory in huge pages. A large memtable is written and read in random order, so they spare it most
 * misses of the address cache. Unlike malloc's memory, they leave the process as soon as they are
 * freed. Any thread may call these.
 *
 * The kernel zeroes a new page when it is first touched, and a hypervisor may have to fetch it
 * first, which can stop the thread for 10 ms. So the pages of a flushed memtable are kept for the
 * next one, and new ones are touched ahead of time by another thread.
 */
#ifndef BASE_HUGE_PAGES_H
#define BASE_HUGE_PAGES_H

#include <stddef.h>

enum {
    HUGE_PAGE_BYTES = 2 * 1024 * 1024
};

/* A spare page if there is one, and else a new one or NULL. It is uninitialised. */
void *huge_page_allocate(void);
void huge_page_free(void *page);

/* Makes the page a spare one, which is resident until it is taken or trimmed. */
void huge_page_keep(void *page);

/* Adds new pages to the spare ones, already touched, until there are that many. */
void huge_pages_prepare(size_t count);

size_t huge_pages_spare_bytes(void);
void huge_pages_trim(size_t most_spare_bytes);

#endif
