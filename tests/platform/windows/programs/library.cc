// A DLL whose function NAME returns one more than that of NEXT, another DLL.
#ifdef NEXT
extern "C" int NEXT();
extern "C" __declspec(dllexport) int NAME() { return NEXT() + 1; }
#else
extern "C" __declspec(dllexport) int NAME() { return 1; }
#endif
