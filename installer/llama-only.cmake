# llama-cpp-python forces llama.cpp's "common" library on in CMake's cache, though it never loads
# it. An ordinary variable hides the cached one, and saves much of the compiling.
set(LLAMA_BUILD_COMMON OFF)
