// The calls of the CUDA driver that package gpu makes. Work runs at once, unless its stream is being captured.
// A module's image is the path of a shared library that holds its kernels.

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "launch.h"

namespace {

enum Result {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidImage = 200,
  kNoContext = 201,
  kNotFound = 500,
  kLaunchTimeout = 702
};

enum Attribute { kPTXVersion = 5, kMaxDynamicShared = 8, kCarveout = 9, kSharedOptIn = 97 };

constexpr unsigned kDefaultShared = 48 << 10;

struct Device {
  size_t memory;
  unsigned shared_memory;
  sim::Schedule schedule;
  size_t used;
};

// A shared library, with a copy of it for each further block that is resident.
struct Module {
  std::string path;
  std::vector<void*> copies;
};

struct Function {
  Module* module;
  std::string name;
  unsigned max_shared;
};

struct Allocation {
  char* mapping;
  size_t mapped, size;
  int device;
};

std::mutex mutex;
std::map<char*, Allocation> allocations;
std::deque<Device> devices;
std::map<std::string, Module> modules;
std::map<std::tuple<int, Module*, std::string>, Function> functions;  // by context too, as their attributes are
thread_local int context;  // the current device's ordinal plus one

template <class F>
Result locked(F f) {
  std::lock_guard<std::mutex> lock(mutex);
  return f();
}

template <class F>
Result in_context(F f) {
  return context ? locked(f) : kNoContext;
}

Device& current_device() { return devices[context - 1]; }

using Graph = std::vector<std::function<Result()>>;
using Clock = std::chrono::steady_clock;

// A stream joins a capture when it waits for an event of that capture, and must be waited for in turn.
struct Capture {
  std::shared_ptr<Graph> graph;
  bool has_loose_work = false;  // that no event has marked
};
std::map<void*, Capture> captures;  // by stream

struct Event {
  Clock::time_point time;
  std::weak_ptr<Graph> graph;
};

Result queue(void* stream, std::function<Result()> work) {
  return in_context([&] {
    const auto capture = captures.find(stream);
    if (capture == captures.end()) return work();
    capture->second.graph->push_back(work), capture->second.has_loose_work = true;
    return kSuccess;
  });
}

// For what a capture forbids.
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
    if (on_device && size > devices[device].memory - devices[device].used) return kOutOfMemory;
    const size_t page = getpagesize(), padded = (size + 15) / 16 * 16, usable = (padded + page - 1) / page * page;
    char* mapping = static_cast<char*>(mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping == MAP_FAILED) return kOutOfMemory;
    mprotect(mapping + page, usable, PROT_READ | PROT_WRITE);
    memset(mapping + page, 0xd7, usable);
    *p = mapping + page + usable - padded;
    allocations[*p] = {mapping, usable + 2 * page, size, device};
    if (on_device) devices[device].used += size;
    return kSuccess;
  });
}

Result release(char* p) {
  return in_context([&] {
    auto found = allocations.find(p);
    if (found == allocations.end()) return kInvalidValue;
    const Allocation& a = found->second;
    if (a.device >= 0) devices[a.device].used -= a.size;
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

// The loader gives a file one set of statics, so each copy is loaded from a file of its own, in memory.
bool load_copies(Module& module, size_t count) {
  while (module.copies.size() < count) {
    std::string path = module.path;
    if (!module.copies.empty()) {
      path = "/proc/self/fd/" + std::to_string(memfd_create("module", MFD_CLOEXEC));
      std::ofstream(path) << std::ifstream(module.path).rdbuf();
    }
    void* copy = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!copy) return false;
    module.copies.push_back(copy);
  }
  return true;
}

Result run(const Function& function, sim::Launch launch) {
  sim::Schedule& schedule = current_device().schedule;
  for (unsigned i = 0; i < schedule.resident; i++) {
    launch.kernels.push_back(dlsym(function.module->copies[i], function.name.c_str()));
  }
  return sim::run(launch, schedule) ? kSuccess : kLaunchTimeout;
}

}  // namespace

extern "C" {

// Makes a device, and returns its ordinal.
int add_device(size_t memory, unsigned shared_memory, unsigned resident, sim::Order order, uint64_t seed) {
  std::lock_guard<std::mutex> lock(mutex);
  devices.push_back({memory, shared_memory, {resident, order, seed}, 0});
  return devices.size() - 1;
}

Result cuInit(unsigned) { return kSuccess; }
Result cuGetErrorString(int code, const char** text) {
  return *text = code == kLaunchTimeout ? "the kernel hangs" : "refused by the simulator", kSuccess;
}
Result cuDriverGetVersion(int* version) { return *version = 12090, kSuccess; }
Result cuDeviceGetCount(int* count) {
  return locked([&] { return *count = devices.size(), kSuccess; });
}
Result cuDeviceGet(int* device, int ordinal) { return *device = ordinal, kSuccess; }
Result cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "simulator"), kSuccess; }
Result cuDeviceGetAttribute(int* value, int attribute, int device) {
  return locked([&] { return *value = attribute == kSharedOptIn ? devices[device].shared_memory : 2, kSuccess; });
}
Result cuDeviceTotalMem_v2(size_t* size, int device) {
  return locked([&] { return *size = devices[device].memory, kSuccess; });
}
Result cuDevicePrimaryCtxRetain(size_t* handle, int device) { return *handle = device + 1, kSuccess; }
Result cuCtxPushCurrent_v2(size_t handle) { return context ? kInvalidValue : (context = handle, kSuccess); }
Result cuCtxPopCurrent_v2(void*) { return context ? (context = 0, kSuccess) : kNoContext; }

Result cuMemAlloc_v2(char** p, size_t size) { return allocate(p, size, true); }
Result cuMemHostAlloc(char** p, size_t size, unsigned) { return allocate(p, size, false); }
Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&] { return *total = current_device().memory, *free = *total - current_device().used, kSuccess; });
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
Result cuStreamWaitEvent(void* stream, Event* event, unsigned) {
  return in_context([&] {
    const auto graph = event->graph.lock();
    if (graph) captures.try_emplace(stream, Capture{graph});
    // A capture may have no tie to work outside its graph.
    return captures.count(stream) && captures[stream].graph != graph ? kInvalidValue : kSuccess;
  });
}
Result cuEventCreate(Event** event, unsigned) { return *event = new Event, succeed(); }
Result cuEventDestroy_v2(Event* event) { return delete event, succeed(); }
Result cuEventSynchronize(Event* event) { return event->graph.expired() ? succeed() : kInvalidValue; }
Result cuEventRecord(Event* event, void* stream) {
  return in_context([&] {
    *event = {Clock::now()};
    if (captures.count(stream)) event->graph = captures[stream].graph, captures[stream].has_loose_work = false;
    return kSuccess;
  });
}
Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), succeed();
}

Result cuStreamBeginCapture_v2(void* stream, int) {
  return in_context([&] {
    return stream && captures.emplace(stream, Capture{std::make_shared<Graph>()}).second ? kSuccess : kInvalidValue;
  });
}
Result cuStreamIsCapturing(void* stream, int* status) {
  return in_context([&] { return *status = captures.count(stream), kSuccess; });
}
Result cuStreamEndCapture(void* stream, Graph** graph) {
  return in_context([&] {
    if (!captures.count(stream)) return kInvalidValue;
    const auto ended = captures[stream].graph;
    bool is_joined = true;
    for (auto capture = captures.begin(); capture != captures.end();) {
      const bool is_own = capture->second.graph == ended;
      is_joined &= !is_own || capture->first == stream || !capture->second.has_loose_work;
      capture = is_own ? captures.erase(capture) : std::next(capture);
    }
    return is_joined ? (*graph = new Graph(*ended), kSuccess) : kInvalidValue;
  });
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

Result cuModuleLoadData(Module** module, const char* path) {
  return in_context([&] {
    *module = &modules.try_emplace(path, Module{path}).first->second;
    return load_copies(**module, current_device().schedule.resident) ? kSuccess : kInvalidImage;
  });
}

Result cuModuleGetFunction(Function** function, Module* module, const char* name) {
  return in_context([&] {
    if (!dlsym(module->copies[0], name)) return kNotFound;
    *function = &functions.try_emplace({context, module, name}, Function{module, name, kDefaultShared}).first->second;
    return kSuccess;
  });
}

// The variable is entered as an allocation, so that copies can reach it.
Result cuModuleGetGlobal_v2(char** p, size_t* size, Module* module, const char* name) {
  return in_context([&] {
    Dl_info info;
    ElfW(Sym) * symbol;
    *p = static_cast<char*>(dlsym(module->copies[0], name));
    if (!*p || !dladdr1(*p, &info, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT)) return kNotFound;
    *size = symbol->st_size;
    allocations[*p] = {nullptr, 0, *size, -1};
    return kSuccess;
  });
}

Result cuFuncGetAttribute(int* value, int attribute, Function* function) {
  if (attribute == kPTXVersion) return *value = 90, succeed();
  if (attribute != kMaxDynamicShared) return kInvalidValue;
  return in_context([&] { return *value = function->max_shared, kSuccess; });
}

Result cuFuncSetAttribute(Function* function, int attribute, int value) {
  return in_context([&] {
    if (attribute == kCarveout) return -1 <= value && value <= 100 ? kSuccess : kInvalidValue;
    if (attribute != kMaxDynamicShared || unsigned(value) > current_device().shared_memory) return kInvalidValue;
    return function->max_shared = value, kSuccess;
  });
}

// As on a card, a multiprocessor has 2,048 threads and 32 blocks, and each block takes a further KiB.
Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function*, int threads, size_t shared_bytes) {
  return in_context([&] {
    if (threads <= 0) return kInvalidValue;
    const int by_memory = (current_device().shared_memory + 1024) / (shared_bytes + 1024);
    return *blocks = std::min({32, 2048 / threads, by_memory}), kSuccess;
  });
}

Result cuLaunchKernel(Function* function, unsigned blocks, unsigned rows, unsigned, unsigned threads, unsigned,
                      unsigned, unsigned shared_bytes, void* stream, uint64_t** arguments, void**) {
  if (blocks == 0 || rows == 0 || threads == 0 || threads > sim::kMaxThreads || threads % 32) return kInvalidValue;
  sim::Launch launch{{}, blocks, rows, threads, shared_bytes, {}};
  for (int i = 0; i < sim::kArguments; i++) launch.arguments[i] = *arguments[i];
  return queue(stream, [=] { return shared_bytes > function->max_shared ? kInvalidValue : run(*function, launch); });
}

struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  void* stream;
};

// A kernel that may start early need not.
Result cuLaunchKernelEx(const LaunchConfig* c, Function* function, uint64_t** arguments, void** extra) {
  return cuLaunchKernel(function, c->grid[0], c->grid[1], c->grid[2], c->block[0], c->block[1], c->block[2],
                        c->shared_bytes, c->stream, arguments, extra);
}

}  // extern "C"
