/* Go's runtime takes its random numbers from this library of Windows 10, which Wine 8 lacks. */
#include <windows.h>

BOOLEAN NTAPI SystemFunction036(void* buffer, ULONG size); /* RtlGenRandom */

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* data, SIZE_T size) { return SystemFunction036(data, size); }
