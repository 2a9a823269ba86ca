// A mock CUDA driver and NVRTC, for tests on machines with no GPU. It compiles device code for the CPU with compile.sh
// and runs it with scheduler.cpp. It tests the device code's logic and the host code, and models no real hardware.
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <span>

#include "runtime.h"

typedef unsigned long long Address;

struct Program {
    std::string source, log, cubin, ptx = "// Cuda compilation tools, release 13.0, V13.0.mock\n";
};

static std::string read_file(const std::string& file) {
    std::stringstream content;
    content << std::ifstream(file).rdbuf();
    return content.str();
}
static int get_setting(const char* name, int fallback) { return getenv(name) ? atoi(getenv(name)) : fallback; }
static double get_milliseconds() { return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

// An allocation is a memory file, which another process can map. This struct is also its 64-byte IPC handle.
struct Allocation {
    int process, file;
    size_t bytes, serial_number, padding[5];
};
constexpr int OUT_OF_MEMORY = 2;
static std::mutex allocation_mutex;
static std::map<void*, Allocation> allocations;

static int map_allocation(void** address, Allocation allocation) {
    static size_t allocation_count;
    *address = mmap(nullptr, allocation.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, allocation.file, 0);
    if (*address == MAP_FAILED) return OUT_OF_MEMORY;
    const std::lock_guard lock(allocation_mutex);
    allocation.serial_number = allocation_count++;
    return allocations[*address] = allocation, 0;
}

extern "C" {

int cuInit(unsigned) { return get_setting("MOCK_INIT_ERROR", 0); }
int cuGetErrorString(int, const char** text) { return *text = "mock error", 0; }
int cuDriverGetVersion(int* version) { return *version = get_setting("MOCK_DRIVER_VERSION", 13000), 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int) { return *device = 0, 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "Mock GPU"), 0; }
// The compute capability is 9.0 by default, and there are two multiprocessors.
int cuDeviceGetAttribute(int* value, int attribute, int) { return *value = attribute == 75 ? get_setting("MOCK_ARCH_MAJOR", 9) : attribute == 16 ? 2 : 0, 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = context, 0; }
int cuCtxGetCurrent(void** context) { return *context = nullptr, 0; }
int cuCtxSetCurrent(void*) { return 0; }
int cuCtxSynchronize() { return 0; }
int cuEventCreate(double** event, unsigned) { return *event = new double, 0; }
int cuEventRecord(double* event, void*) { return *event = get_milliseconds(), 0; }
int cuEventElapsedTime(float* elapsed, double* start, double* end) { return *elapsed = *end - *start, 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = *total = 16 << 20, 0; }
int cuMemAlloc_v2(void** address, size_t bytes) {
    const int file = memfd_create("allocation", MFD_CLOEXEC);
    return ftruncate(file, bytes) ? OUT_OF_MEMORY : map_allocation(address, {getpid(), file, bytes});
}
int cuMemFree_v2(void* address) {
    const std::lock_guard lock(allocation_mutex);
    const Allocation allocation = allocations.extract(address).mapped();
    return munmap(address, allocation.bytes) | close(allocation.file);
}
int cuMemsetD8_v2(void* address, unsigned char value, size_t bytes) { return memset(address, value, bytes), 0; }
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cuMemcpyDtoD_v2(void* to, const void* from, size_t bytes) { return memmove(to, from, bytes), 0; }
int cuIpcGetMemHandle(Allocation* handle, void* address) {
    const std::lock_guard lock(allocation_mutex);
    return *handle = allocations.at(address), get_setting("MOCK_IPC_ERROR", 0);
}
int cuIpcOpenMemHandle_v2(void** address, Allocation handle, unsigned) {
    const std::string path = "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.file);
    return map_allocation(address, {getpid(), open(path.c_str(), O_RDWR | O_CLOEXEC), handle.bytes});
}
int cuIpcCloseMemHandle(void* address) { return cuMemFree_v2(address); }
int cuFuncSetAttribute(void*, int, int) { return 0; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void*, int, size_t) { return *blocks = 1, 0; }

// A cubin is a shared object. PTX is a text whose first line names one.
int cuModuleLoadData(void** module, const char* image) {
    constexpr int INVALID_IMAGE = 200;
    std::string path;
    if (const std::string prefix = "// mock module: "; !strncmp(image, prefix.data(), prefix.size())) {
        path.assign(image + prefix.size(), strchrnul(image, '\n'));
    } else if (!strncmp(image, ELFMAG, SELFMAG)) {
        const auto* header = (const Elf64_Ehdr*)image;
        const int file = memfd_create("module", MFD_CLOEXEC);
        if (write(file, image, header->e_shoff + header->e_shnum * header->e_shentsize) < 0) return INVALID_IMAGE;
        path = "/proc/self/fd/" + std::to_string(file);
    }
    return !path.empty() && (*module = dlopen(path.c_str(), RTLD_NOW)) ? 0 : INVALID_IMAGE;
}
int cuModuleUnload(void*) { return 0; }
int cuModuleGetFunction(void** function, void* module, const char* name) {
    return (*function = dlsym(module, (std::string("mock_entry_") + name).c_str())) ? 0 : 500;
}
int cuLaunchKernel(MockEntry entry, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned, void*, void** parameters, void**) {
    return run_grid(entry, blocks, threads, parameters), 0;
}

int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* archs) { return *archs = 90, 0; }
int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new Program{source}, 0;
}
int nvrtcCompileProgram(Program* program, int count, const char** options) {
    constexpr int COMPILATION_ERROR = 6;
    std::string directory = MOCK_TOOLKIT "/tmp/XXXXXX", all_options;
    if (!mkdtemp(directory.data())) return COMPILATION_ERROR;
    std::ofstream(directory + "/source.cu") << program->source;
    std::ofstream flags(directory + "/flags");
    for (std::string option : std::span(options, count)) {
        if (option.starts_with("--include-path=")) flags << "'-I" << option.substr(15) << "'\n";
        if (option.starts_with("-D")) flags << option << "\n";
        all_options += option;
    }
    flags.close();
    const std::string command = "cd '" + directory + "' && ../../bin/compile.sh source.cu module.so @flags >/dev/null 2>log";
    const int status = system(command.c_str());
    program->log = read_file(directory + "/log");
    program->cubin = read_file(directory + "/module.so");
    // Floating-point options change no code here. This setting makes their cubins differ anyway.
    if (get_setting("MOCK_OPTIONS_IN_CUBIN", 0)) program->cubin += all_options;
    std::filesystem::remove_all(directory);
    return status ? COMPILATION_ERROR : 0;
}
int nvrtcDestroyProgram(Program** program) { return delete *program, 0; }

#define OUTPUT(name, field) \
    int nvrtcGet##name##Size(Program* program, size_t* size) { return *size = program->field.size(), 0; } \
    int nvrtcGet##name(Program* program, char* to) { return program->field.copy(to, std::string::npos), 0; }
OUTPUT(ProgramLog, log)
OUTPUT(PTX, ptx)
OUTPUT(CUBIN, cubin)
}
