// The calls of the CUDA driver that package gpu makes. Work runs at once, unless its stream is being captured.
// A module's image is the path of a shared library that holds its kernels.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "launch.h"

namespace {

enum Result {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidImage = 200,
  kNoContext = 201,
  kNotFound = 500
};

// Device 1 is small, for tests of running out of memory.
constexpr size_t kMemory[] = {size_t(2) << 30, size_t(1) << 20, size_t(2) << 30};

struct Allocation {
  char* mapping;
  size_t mapped, size;
  int device;
};

std::mutex mutex;
std::map<char*, Allocation> allocations;
size_t used[3];
thread_local int context;  // the current device's ordinal plus one

template <class F>
Result in_context(F f) {
  if (!context) return kNoContext;
  std::lock_guard<std::mutex> lock(mutex);
  return f();
}

using Graph = std::vector<std::function<Result()>>;
using Clock = std::chrono::steady_clock;
std::map<void*, Graph> captures;  // by stream

Result queue(void* stream, std::function<Result()> work) {
  return in_context([&] {
    const auto capture = captures.find(stream);
    return capture == captures.end() ? work() : (capture->second.push_back(work), kSuccess);
  });
}

// For what a capture forbids: waiting, and ties to work outside the graph.
Result outside_capture(void* stream) {
  return in_context([&] { return captures.count(stream) ? kInvalidValue : kSuccess; });
}

Result succeed() {
  return in_context([] { return kSuccess; });
}

// Memory comes dirty, and ends at a page that faults. It is aligned to 16 bytes, so a longer overrun stops the test.
Result allocate(char** p, size_t size, bool on_device) {
  return in_context([&] {
    const int device = on_device ? context - 1 : -1;
    if (size == 0) return kInvalidValue;
    if (on_device && size > kMemory[device] - used[device]) return kOutOfMemory;
    const size_t page = getpagesize(), padded = (size + 15) / 16 * 16, usable = (padded + page - 1) / page * page;
    char* mapping = static_cast<char*>(mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping == MAP_FAILED) return kOutOfMemory;
    mprotect(mapping + page, usable, PROT_READ | PROT_WRITE);
    memset(mapping + page, 0xd7, usable);
    *p = mapping + page + usable - padded;
    allocations[*p] = {mapping, usable + 2 * page, size, device};
    if (on_device) used[device] += size;
    return kSuccess;
  });
}

Result release(char* p) {
  return in_context([&] {
    auto found = allocations.find(p);
    if (found == allocations.end()) return kInvalidValue;
    const Allocation& a = found->second;
    if (a.device >= 0) used[a.device] -= a.size;
    munmap(a.mapping, a.mapped);
    allocations.erase(found);
    return kSuccess;
  });
}

// Returns the allocation that holds a range, if it is the host's or the current device's.
const Allocation* reachable(char* p, size_t size) {
  auto after = allocations.upper_bound(p);
  if (after == allocations.begin() || (--after, p + size > after->first + after->second.size)) return nullptr;
  return after->second.device < 0 || after->second.device == context - 1 ? &after->second : nullptr;
}

Result copy(char* dst, char* src, size_t size, void* stream) {
  return queue(stream, [=] {
    return reachable(dst, size) && reachable(src, size) ? (memcpy(dst, src, size), kSuccess) : kInvalidValue;
  });
}

Result new_handle(size_t* handle) {
  static size_t last = 1 << 16;
  return in_context([&] { return *handle = last += 16, kSuccess; });
}

}  // namespace

extern "C" {

Result cuInit(unsigned) { return kSuccess; }
Result cuGetErrorString(int, const char** text) { return *text = "refused by the simulator", kSuccess; }
Result cuDriverGetVersion(int* version) { return *version = 12090, kSuccess; }
Result cuDeviceGetCount(int* count) { return *count = 3, kSuccess; }
Result cuDeviceGet(int* device, int ordinal) { return *device = ordinal, kSuccess; }
Result cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "simulator"), kSuccess; }
Result cuDeviceGetAttribute(int* value, int, int) { return *value = 2, kSuccess; }
Result cuDeviceTotalMem_v2(size_t* size, int device) { return *size = kMemory[device], kSuccess; }
Result cuDevicePrimaryCtxRetain(size_t* handle, int device) { return *handle = device + 1, kSuccess; }
Result cuCtxPushCurrent_v2(size_t handle) { return context ? kInvalidValue : (context = handle, kSuccess); }
Result cuCtxPopCurrent_v2(void*) { return context ? (context = 0, kSuccess) : kNoContext; }

Result cuMemAlloc_v2(char** p, size_t size) { return allocate(p, size, true); }
Result cuMemHostAlloc(char** p, size_t size, unsigned) { return allocate(p, size, false); }
Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&] { return *total = kMemory[context - 1], *free = *total - used[context - 1], kSuccess; });
}
Result cuMemFree_v2(char* p) { return release(p); }
Result cuMemFreeHost(char* p) { return release(p); }
Result cuMemcpyHtoDAsync_v2(char* dst, char* src, size_t size, void* stream) { return copy(dst, src, size, stream); }
Result cuMemcpyDtoHAsync_v2(char* dst, char* src, size_t size, void* stream) { return copy(dst, src, size, stream); }
Result cuMemcpyDtoDAsync_v2(char* dst, char* src, size_t size, void* stream) { return copy(dst, src, size, stream); }
Result cuMemsetD8Async(char* dst, unsigned char value, size_t size, void* stream) {
  return queue(stream, [=] { return reachable(dst, size) ? (memset(dst, value, size), kSuccess) : kInvalidValue; });
}

Result cuPointerGetAttributes(unsigned, const int*, unsigned** type, char* p) {
  return in_context([&] {
    const Allocation* a = reachable(p, 1);
    return **type = !a ? 0 : a->device < 0 ? 1 : 2, kSuccess;
  });
}

Result cuStreamCreate(size_t* stream, unsigned) { return new_handle(stream); }
Result cuStreamDestroy_v2(void*) { return succeed(); }
Result cuStreamSynchronize(void* stream) { return outside_capture(stream); }
Result cuStreamWaitEvent(void* stream, void*, unsigned) { return outside_capture(stream); }
Result cuEventCreate(Clock::time_point** event, unsigned) { return *event = new Clock::time_point, succeed(); }
Result cuEventDestroy_v2(Clock::time_point* event) { return delete event, succeed(); }
Result cuEventSynchronize(void*) { return succeed(); }
Result cuEventRecord(Clock::time_point* event, void* stream) { return *event = Clock::now(), outside_capture(stream); }
Result cuEventElapsedTime(float* milliseconds, Clock::time_point* start, Clock::time_point* end) {
  return *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count(), succeed();
}

Result cuStreamBeginCapture_v2(void* stream, int) {
  return in_context([&] { return stream && captures.emplace(stream, Graph()).second ? kSuccess : kInvalidValue; });
}
Result cuStreamIsCapturing(void* stream, int* status) {
  return in_context([&] { return *status = captures.count(stream), kSuccess; });
}
Result cuStreamEndCapture(void* stream, Graph** graph) {
  return in_context([&] { return *graph = new Graph(captures[stream]), captures.erase(stream), kSuccess; });
}
Result cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, uint64_t) {
  return *executable = new Graph(*graph), succeed();
}
Result cuGraphDestroy(Graph* graph) { return delete graph, succeed(); }
Result cuGraphExecDestroy(Graph* graph) { return delete graph, succeed(); }
Result cuGraphLaunch(Graph* graph, void* stream) {
  for (const auto& work : *graph) {
    if (const Result result = queue(stream, work)) return result;
  }
  return kSuccess;
}

Result cuModuleLoadData(void** module, const char* path) {
  return in_context([&] { return (*module = dlopen(path, RTLD_NOW | RTLD_LOCAL)) ? kSuccess : kInvalidImage; });
}

Result cuModuleGetFunction(void** function, void* module, const char* name) {
  return in_context([&] { return (*function = dlsym(module, name)) ? kSuccess : kNotFound; });
}

Result cuLaunchKernel(decltype(sim::Launch::kernel) kernel, unsigned blocks, unsigned rows, unsigned, unsigned threads,
                      unsigned, unsigned, unsigned, void* stream, uint64_t** arguments, void**) {
  sim::Launch launch{kernel, blocks, rows, threads, {}};
  for (int i = 0; i < sim::kArguments; i++) launch.arguments[i] = *arguments[i];
  return queue(stream, [=] { return sim::run(launch) ? kSuccess : kInvalidValue; });
}

}  // extern "C"
