/* The mock GPU's memory, which is part of runtime.c. memory.py describes it, and calls the functions named tritonlint_*. */
#include <pthread.h>
#include <search.h>
#include <sys/mman.h>

enum { HOST_MEMORY = 1, OUT_OF_MEMORY = 2 };
/* A block's state. From TOO_LARGE on its values are unknown, and the number says why. memory.py adds more causes. */
enum { UNWRITTEN, KNOWN, TOO_LARGE, TOO_MUCH_HELD, FOREIGN_KERNEL, FROM_OTHER_RANKS };
enum { JUNK = 0x4B };
size_t tritonlint_largest_block, tritonlint_most_held; /* the budget, in bytes */

typedef struct { char *start; size_t size; int state; int is_held; } Block;
static void *blocks; /* a search tree, by address */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic size_t held; /* the bytes of the blocks that have been filled, and so take up the host's memory */
static __thread int current, is_dry_run;

static int compare(const void *left, const void *right) {
    const Block *a = left, *b = right;
    return a->start + a->size <= b->start ? -1 : b->start + b->size <= a->start;
}

/* Returns the block that holds an address, or null for the host's memory. */
Block *tritonlint_block(const void *address) {
    pthread_mutex_lock(&lock);
    Block **found = tfind(&(Block){(char *)address, 1}, &blocks, compare);
    Block *block = found ? *found : 0;
    pthread_mutex_unlock(&lock);
    return block;
}

static char *map(size_t size) {
    char *start = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return 0;
    madvise(start, size, MADV_NOHUGEPAGE);
    return start;
}
/* The gap after a block keeps a pointer to its end out of the next one. */
#define WITH_GAP(size) ((size) + 1)
int cudaMalloc(void **address, size_t size) {
    if (!(*address = map(WITH_GAP(size)))) return OUT_OF_MEMORY;
    Block *block = malloc(sizeof *block);
    *block = (Block){*address, size ?: 1, size > tritonlint_largest_block ? TOO_LARGE : UNWRITTEN};
    pthread_mutex_lock(&lock);
    tsearch(block, &blocks, compare);
    pthread_mutex_unlock(&lock);
    return 0;
}
int cudaFree(void *address) {
    Block *block = tritonlint_block(address);
    if (!block) return 0;
    pthread_mutex_lock(&lock);
    tdelete(block, &blocks, compare);
    pthread_mutex_unlock(&lock);
    if (block->is_held) held -= block->size;
    munmap(block->start, WITH_GAP(block->size));
    free(block);
    return 0;
}
int cudaMallocAsync(void **address, size_t size) { return cudaMalloc(address, size); }
int cudaFreeAsync(void *address) { return cudaFree(address); }

/* Makes a block ready to be computed on, and returns its state. Junk is filled in only now, since most blocks of a
   large model are never touched. `overwritten` says that all of it is about to be written. */
int tritonlint_prepare(Block *block, int overwritten) {
    if (block->size > tritonlint_largest_block) return block->state;
    if (block->state != UNWRITTEN && !overwritten) return block->state;
    if (!block->is_held) {
        if (held + block->size > tritonlint_most_held) return block->state = TOO_MUCH_HELD;
        held += block->size;
        block->is_held = 1;
    }
    if (!overwritten) memset(block->start, JUNK, block->size);
    return block->state = KNOWN;
}

/* Marks a block as unknown. Its junk becomes zeros, which are more plausible values. */
void tritonlint_forget(Block *block, int cause) {
    if (block->state == KNOWN) {
        uint32_t *words = (uint32_t *)block->start;
        for (size_t at = 0; at < block->size / 4; at++) if (words[at] == JUNK * 0x01010101u) words[at] = 0;
    }
    if (block->state <= KNOWN) block->state = cause;
}
static void forget(const void *address, int cause) {
    Block *block = tritonlint_block(address);
    if (block) tritonlint_forget(block, cause);
}

/* In a dry run, torch's CUDA code checks its arguments and allocates its results, and no GPU memory changes. */
void tritonlint_set_dry_run(int is_on) { is_dry_run = is_on; }

/* Any other CUDA kernel, such as an extension's, may have written anywhere. */
static void forget_node(const void *node, VISIT visit, int depth) {
    if (visit == postorder || visit == leaf) tritonlint_forget(*(Block **)node, FOREIGN_KERNEL);
}
void tritonlint_forget_all(void) {
    if (is_dry_run) return;
    pthread_mutex_lock(&lock);
    twalk(blocks, forget_node);
    pthread_mutex_unlock(&lock);
}

/* A copy hands on the state of its source. A large one would only commit memory. */
int cudaMemcpy(void *to, const void *from, size_t size) {
    Block *target = tritonlint_block(to), *source = tritonlint_block(from);
    if (target) {
        if (is_dry_run || to == from || (source && source->state == UNWRITTEN)) return 0;
        int is_known = !source || source->state == KNOWN;
        if (is_known) tritonlint_prepare(target, size == target->size);
        else tritonlint_forget(target, source->state);
        if (target->state != KNOWN && size > 1 << 20) return 0;
    }
    if (size <= tritonlint_largest_block) memmove(to, from, size);
    return 0;
}
int cudaMemcpyAsync(void *to, const void *from, size_t size) { return cudaMemcpy(to, from, size); }
int cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size) {
    return cudaMemcpy(to, from, size);
}
int cudaMemset(void *to, int byte, size_t size) {
    Block *target = tritonlint_block(to);
    if (!is_dry_run && target && tritonlint_prepare(target, size == target->size) == KNOWN) memset(to, byte, size);
    return 0;
}
int cudaMemsetAsync(void *to, int byte, size_t size) { return cudaMemset(to, byte, size); }

/* Pinned memory is remembered, since a kernel may be given it and no other memory of the host. */
static struct Pinned { const char *start; size_t size; struct Pinned *next; } *pinned;
int cudaHostRegister(void *start, size_t size) {
    struct Pinned *entry = malloc(sizeof *entry);
    if (!entry) return OUT_OF_MEMORY;
    *entry = (struct Pinned){start, size, pinned};
    while (!__atomic_compare_exchange_n(&pinned, &entry->next, entry, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
    return 0;
}
static struct Pinned *pinned_at(const char *address) {
    struct Pinned *entry = __atomic_load_n(&pinned, __ATOMIC_ACQUIRE);
    while (entry && (size_t)(address - entry->start) >= entry->size) entry = entry->next;
    return entry;
}
int cudaHostUnregister(char *start) {
    struct Pinned *entry = pinned_at(start);
    if (entry) entry->size = 0;
    return 0;
}
int cudaMallocHost(void **start, size_t size) {
    return (*start = map(WITH_GAP(size))) ? cudaHostRegister(*start, WITH_GAP(size)) : OUT_OF_MEMORY;
}
int cudaHostAlloc(void **start, size_t size) { return cudaMallocHost(start, size); }
int cudaFreeHost(char *start) {
    struct Pinned *entry = pinned_at(start);
    size_t size = entry ? entry->size : 0;
    cudaHostUnregister(start);
    if (size) munmap(start, size);
    return 0;
}
int cudaPointerGetAttributes(int *attributes, const char *address) {
    attributes[0] = pinned_at(address) ? HOST_MEMORY : 0;
    attributes[1] = current;
    return 0;
}
