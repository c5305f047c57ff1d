#include "base/huge_pages.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size_bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size_bytes) ((void)0)
#endif

enum {
    SMALL_PAGE_BYTES = 4096
};

struct spare_page {
    struct spare_page *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare_page *first_spare;
static atomic_size_t spare_bytes;

static void *map_page(void) {
    uint8_t *start = mmap(NULL, 2 * (size_t)HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }

    size_t lead_bytes = -(uintptr_t)start % HUGE_PAGE_BYTES;
    uint8_t *page = start + lead_bytes;
    if (lead_bytes > 0) {
        munmap(start, lead_bytes);
    }
    munmap(page + HUGE_PAGE_BYTES, HUGE_PAGE_BYTES - lead_bytes);
    madvise(page, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return page;
}

static void *take_spare(void) {
    pthread_mutex_lock(&lock);
    struct spare_page *page = first_spare;
    if (page != NULL) {
        first_spare = page->next;
        spare_bytes -= HUGE_PAGE_BYTES;
        ASAN_UNPOISON_MEMORY_REGION(page, HUGE_PAGE_BYTES);
    }
    pthread_mutex_unlock(&lock);
    return page;
}

void *huge_page_allocate(void) {
    void *page = take_spare();
    return page != NULL ? page : map_page();
}

void huge_page_free(void *page) {
    munmap(page, HUGE_PAGE_BYTES);
}

void huge_page_keep(void *page) {
    struct spare_page *spare = page;
    ASAN_POISON_MEMORY_REGION(spare + 1, HUGE_PAGE_BYTES - sizeof(*spare));
    pthread_mutex_lock(&lock);
    spare->next = first_spare;
    first_spare = spare;
    spare_bytes += HUGE_PAGE_BYTES;
    pthread_mutex_unlock(&lock);
}

void huge_pages_prepare(size_t count) {
    for (uint8_t *page; spare_bytes < count * HUGE_PAGE_BYTES && (page = map_page()) != NULL;) {
        /* The kernel may have given small pages after all. */
        for (size_t offset = 0; offset < HUGE_PAGE_BYTES; offset += SMALL_PAGE_BYTES) {
            page[offset] = 0;
        }
        huge_page_keep(page);
    }
}

size_t huge_pages_spare_bytes(void) {
    return spare_bytes;
}

void huge_pages_trim(size_t most_spare_bytes) {
    for (void *page; spare_bytes > most_spare_bytes && (page = take_spare()) != NULL;) {
        huge_page_free(page);
    }
}
