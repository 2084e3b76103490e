/* The CUDA calls that must give an answer; runtime.py makes all others succeed and do nothing.
   A function declares only the leading parameters that it uses, since the C calling convention lets it ignore the rest.
   device.h holds the GPU's figures, and struct cudaDeviceProp as torch's own CUDA headers declare it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef struct { char bytes[16]; } cudaUUID_t;
#include "device.h"
#include "memory.c"

enum { NOT_SUPPORTED = 801 };
#define MEMORY ((size_t)GPU_MEMORY_GIB << 30)
#define SHARED (GPU_SHARED_KIB << 10)

/* Devices */
int cudaGetDeviceCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    const char *ranks = getenv("LOCAL_WORLD_SIZE"); /* torchrun's processes on this machine */
    *count = !visible && ranks && atoi(ranks) > 0 ? atoi(ranks) : 1;
    for (const char *next = visible; next && *next; next++) {
        if (*next == ',') ++*count;
    }
    return 0;
}
int cudaGetDevice(int *device) { *device = current; return 0; }
int cudaSetDevice(int device) { current = device; return 0; }
int cudaDriverGetVersion(int *version) { *version = 13020; return 0; }
int cudaMemGetInfo(size_t *free, size_t *total) { *free = *total = MEMORY; return 0; }
int cudaDeviceCanAccessPeer(int *can) { *can = 0; return 0; }
int cudaDeviceGetStreamPriorityRange(int *least, int *greatest) { *least = 0; *greatest = -5; return 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { *flags = 0; *active = 1; return 0; }
int cuDeviceGet(int *handle, int device) { *handle = device; return 0; }

int cudaGetDeviceProperties(struct cudaDeviceProp *p, int device) {
    memset(p, 0, sizeof *p);
    strcpy(p->name, GPU_NAME);
    p->major = GPU_MAJOR; p->minor = GPU_MINOR; p->multiProcessorCount = GPU_MULTIPROCESSORS; p->warpSize = 32;
    p->totalGlobalMem = MEMORY; p->l2CacheSize = GPU_L2_MIB << 20; p->memoryBusWidth = GPU_BUS_BITS;
    p->regsPerBlock = p->regsPerMultiprocessor = 65536;
    p->maxThreadsPerBlock = 1024; p->maxThreadsPerMultiProcessor = 2048;
    p->maxBlocksPerMultiProcessor = 32; p->cooperativeLaunch = 1;
    p->sharedMemPerBlock = 49152; p->sharedMemPerBlockOptin = SHARED - 1024; p->sharedMemPerMultiprocessor = SHARED;
    p->maxThreadsDim[0] = p->maxThreadsDim[1] = 1024; p->maxThreadsDim[2] = 64;
    p->maxGridSize[0] = 2147483647; p->maxGridSize[1] = p->maxGridSize[2] = 65535;
    p->pciBusID = device;
    return 0;
}
int cudaGetDeviceProperties_v2(struct cudaDeviceProp *p, int device) { return cudaGetDeviceProperties(p, device); }

int cudaDeviceGetAttribute(int *value, int attribute, int device) {
    switch (attribute) { /* enum cudaDeviceAttr */
    case 1: *value = 1024; break;                         /* MaxThreadsPerBlock */
    case 5: *value = 2147483647; break;                   /* MaxGridDimX */
    case 8: *value = 49152; break;                        /* MaxSharedMemoryPerBlock */
    case 10: *value = 32; break;                          /* WarpSize */
    case 13: *value = GPU_CLOCK_MHZ * 1000; break;        /* ClockRate */
    case 16: *value = GPU_MULTIPROCESSORS; break;         /* MultiProcessorCount */
    case 36: *value = GPU_MEMORY_CLOCK_MHZ * 1000; break; /* MemoryClockRate */
    case 39: *value = 2048; break;                        /* MaxThreadsPerMultiProcessor */
    case 75: *value = GPU_MAJOR; break;                   /* ComputeCapabilityMajor */
    case 76: *value = GPU_MINOR; break;                   /* ComputeCapabilityMinor */
    case 81: *value = SHARED; break;                      /* MaxSharedMemoryPerMultiprocessor */
    case 97: *value = SHARED - 1024; break;               /* MaxSharedMemoryPerBlockOptin */
    default: *value = 1;
    }
    return 0;
}

/* Objects that are only passed back to us */
static _Atomic uintptr_t handles = 0x1000;
#define HANDLE(name) int name(void **handle) { *handle = (void *)(handles += 16); return 0; }
HANDLE(cudaEventCreate) HANDLE(cudaEventCreateWithFlags)
HANDLE(cudaStreamCreate) HANDLE(cudaStreamCreateWithFlags) HANDLE(cudaStreamCreateWithPriority)
HANDLE(cudaGraphInstantiate) HANDLE(cudaGraphInstantiateWithFlags) HANDLE(__cudaGetKernel)
HANDLE(cuCtxGetCurrent) HANDLE(cuModuleLoadData) HANDLE(cuModuleGetFunction)
HANDLE(cublasCreate_v2) HANDLE(cublasLtMatmulDescCreate) HANDLE(cublasLtMatrixLayoutCreate)
HANDLE(cublasLtMatmulPreferenceCreate) HANDLE(cudnnCreate) HANDLE(cusparseCreate) HANDLE(cusolverDnCreate)

/* Kernels */
int cudaEventElapsedTime(float *milliseconds) { *milliseconds = 1; return 0; }
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) { *blocks = 1; return 0; }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) { *blocks = 1; return 0; }
int cudaFuncGetAttributes(void *attributes) {
    struct { size_t shared, constant, local; int threads, registers, ptx, binary; } first_fields = {
        0, 0, 0, 1024, 32, GPU_MAJOR * 10 + GPU_MINOR, GPU_MAJOR * 10 + GPU_MINOR};
    memcpy(attributes, &first_fields, sizeof first_fields);
    return 0;
}
int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c, void *d,
                                   void *preference, int wanted, void *algorithms, int *found) {
    *found = 1;
    return 0;
}
int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(void *handle, int mode, int operations, void *activation,
                                                         void *input, size_t *size) {
    *size = 0;
    return 0;
}

/* CUDA graphs: empty ones */
static uintptr_t capture;
int cudaStreamBeginCapture(void) { capture = handles += 16; return 0; }
int cudaStreamEndCapture(void *stream, uintptr_t *graph) { *graph = capture; capture = 0; return 0; }
int cudaStreamIsCapturing(void *stream, int *status) { *status = capture != 0; return 0; }
int cudaStreamGetCaptureInfo(void *stream, int *status, unsigned long long *id) {
    if (id) *id = capture;
    return cudaStreamIsCapturing(stream, status);
}
int cudaStreamGetCaptureInfo_v2(void *stream, int *status, unsigned long long *id) {
    return cudaStreamGetCaptureInfo(stream, status, id);
}
int cudaGraphGetNodes(void *graph, void *nodes, size_t *count) { *count = 1; return 0; }

/* The driver's functions that torch looks up by name */
static int succeed(void) { return 0; }
int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version, long flags, int *status) {
    *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name) ?: (void *)succeed;
    if (status) *status = 0;
    return 0;
}
int cudaGetDriverEntryPoint(const char *name, void **function, long flags, int *status) {
    return cudaGetDriverEntryPointByVersion(name, function, 0, flags, status);
}
/* NVRTC, with which eager mode compiles exp2 and others, crashes unless it gets this table or a refusal. */
int cuGetExportTable(void) { return NOT_SUPPORTED; }

/* The profiler prints why CUPTI has refused. */
int cuptiGetResultString(int result, const char **text) { *text = "the mock GPU cannot be profiled"; return 0; }
int cuptiGetErrorMessage() __attribute__((alias("cuptiGetResultString")));

/* NCCL: a lone rank gets its own data. Among several, a rank hears itself from all the others, and that is unknown. */
typedef struct { char bytes[128]; } ncclUniqueId;
typedef struct { int ranks, rank; } Communicator;
int ncclCommInitRank(Communicator **made, int ranks, ncclUniqueId id, int rank) {
    *made = malloc(sizeof **made);
    **made = (Communicator){ranks, rank};
    return 0;
}
int ncclCommInitRankConfig(Communicator **made, int ranks, ncclUniqueId id, int rank) {
    return ncclCommInitRank(made, ranks, id, rank);
}
int ncclCommSplit(Communicator *parent, int colour, int key, Communicator **made) {
    return ncclCommInitRank(made, 1, (ncclUniqueId){0}, 0); /* only the other processes know its size */
}
int ncclCommCount(Communicator *group, int *ranks) { *ranks = group->ranks; return 0; }
int ncclCommUserRank(Communicator *group, int *rank) { *rank = group->rank; return 0; }
int ncclCommGetAsyncError(Communicator *group, int *error) { *error = 0; return 0; }
static size_t receive(char *to, const void *own, size_t count, unsigned type, Communicator *group) {
    static const size_t widths[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2}; /* by ncclDataType_t; the rest are fp8 */
    size_t size = count * (type < 10 ? widths[type] : 1);
    cudaMemcpy(to, own, size);
    if (group->ranks > 1) forget(to, FROM_OTHER_RANKS);
    return size;
}
int ncclAllGather(const void *own, char *all, size_t count, unsigned type, Communicator *group) {
    for (int rank = 0; rank < group->ranks; rank++) all += receive(all, own, count, type, group);
    return 0;
}
int ncclAllGatherConfig() __attribute__((alias("ncclAllGather")));
int ncclAllReduce(const void *own, char *to, size_t count, unsigned type, int operation, Communicator *group) {
    receive(to, own, count, type, group);
    return 0;
}
int ncclAllReduceConfig() __attribute__((alias("ncclAllReduce")));
int ncclReduceScatter() __attribute__((alias("ncclAllReduce")));
int ncclReduceScatterConfig() __attribute__((alias("ncclAllReduce")));
int ncclReduce(const void *own, char *to, size_t count, unsigned type, int operation, int root, Communicator *group) {
    return group->rank == root ? ncclAllReduce(own, to, count, type, operation, group) : 0;
}
int ncclBroadcast(const void *own, char *to, size_t count, unsigned type, int root, Communicator *group) {
    if (group->rank == root) receive(to, own, count, type, &(Communicator){1, 0});
    else forget(to, FROM_OTHER_RANKS);
    return 0;
}
int ncclBcast(char *both, size_t count, unsigned type, int root, Communicator *group) {
    return ncclBroadcast(both, both, count, type, root, group);
}
int ncclRecv(char *to) { forget(to, FROM_OTHER_RANKS); return 0; }
int ncclAlltoAll(const void *own, char *to) { return ncclRecv(to); }
int ncclAllToAll() __attribute__((alias("ncclAlltoAll")));
