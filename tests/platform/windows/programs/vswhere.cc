// Names one installation of Visual Studio, as vswhere.exe does.
#include <cstdio>
#include <cstdlib>

int main() { std::puts(std::getenv("STUDIO")); }
