/* PUBLIC marks the definition of a function that a library exports. Only Windows must be told. */
#ifdef _WIN32
#define PUBLIC __declspec(dllexport)
#else
#define PUBLIC
#endif

#ifdef __clang__
#pragma clang diagnostic ignored "-Wdll-attribute-on-redeclaration" /* The headers are for callers, and lack it. */
#endif
