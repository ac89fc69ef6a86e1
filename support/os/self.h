// The process and the thread that this code runs in.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace clsan {

int ProcessId();
bool IsMainThread();
bool StderrIsTerminal();
std::filesystem::path OwnExecutable();
std::filesystem::path FolderOfCLibrary();

// Empty where the variable is not set.
std::string Environment(const char* name);
void SetEnvironment(const char* name, const std::string& value);
// Each is NAME=VALUE.
std::vector<std::string_view> WholeEnvironment();

void InEachForkedChild(void (*handler)());
// A thread has one such handler. The main thread's never runs, since its calls go on during exit().
void AtThreadEnd(void (*handler)());
// The handler gets the status that the program gave to exit().
void AtExit(void (*handler)(int status));
// Flushes the streams, but runs no more handlers.
[[noreturn]] void ExitAtOnce(int status);
void BreakIntoDebugger();

void LeaveNoCoreFile();
void LimitOwnMemory(uint64_t bytes);

// Null if there is no such library or symbol.
void* OpenLibrary(const char* path);
void* SymbolIn(void* library, const char* name);

}  // namespace clsan
