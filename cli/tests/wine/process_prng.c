/* Rust's standard library gets random bytes from bcryptprimitives.dll. Windows 10 has that library, but Debian 12's Wine
 * does not. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T size) {
    return RtlGenRandom(bytes, (ULONG)size);
}
