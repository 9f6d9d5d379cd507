/* What the library needs of Windows. That has no fork, and gives each thread the default floating-point environment. */
#include <stdlib.h>
#include <windows.h>

#include "private.h"

static DWORD key;

static void WINAPI release(void* memory) { free(memory); }

__attribute__((constructor)) static void start(void) {
  key = FlsAlloc(release);

  /* Go's threads never end, so their code must outlast a FreeLibrary. */
  HMODULE own;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)&key, &own);
}

messages* thread_messages(void) {
  if (!FlsGetValue(key)) FlsSetValue(key, calloc(1, sizeof(messages)));
  return FlsGetValue(key);
}

void* live_function(messages* m, void* own, const char* name) {
  (void)m, (void)name;
  return own;
}
