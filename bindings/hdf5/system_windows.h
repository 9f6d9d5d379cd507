/* How the plug-in finds libraries on Windows. system_unix.h describes these functions. */
#include <wchar.h>
#include <windows.h>

static void* library_at(const void* address) {
  HMODULE library = NULL;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, address,
                     &library);
  return library;
}

static void* find_symbol(void* library, const char* name) { return (void*)GetProcAddress(library, name); }

static void* load_gosz(void) {
  void* held = GetModuleHandleA(GOSZ_LIBRARY);
  if (held) return held;

  static const wchar_t above[] = L"\\..\\" GOSZ_LIBRARY;
  enum { kLongestPath = 32768 };
  wchar_t path[kLongestPath + sizeof above];
  if (!GetModuleFileNameW(library_at(above), path, kLongestPath) || !wcsrchr(path, L'\\')) return NULL;
  wcscpy(wcsrchr(path, L'\\'), above);
  return LoadLibraryW(path);
}
