#include <cstdlib>

bool scales(int count, int rounds);

int main(int argc, char** argv) { return scales(1000, argc > 1 ? atoi(argv[1]) : 10) ? 0 : 1; }
