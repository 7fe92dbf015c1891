// Rust's standard library takes its random bytes from bcryptprimitives.dll, which Debian 12's Wine does not have.

#include <windows.h>
#include <ntsecapi.h>

BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) { return RtlGenRandom(bytes, length); }
