# conda's compiler adds its own lib folder as an RPATH, where a release would then look for libc.
file(RPATH_REMOVE FILE "${FILE}")
