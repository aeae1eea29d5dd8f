# Off until its tests have passed on a GPU.
option(BACKSWEEP_CUDA "Build the CUDA back end, with nvcc 12 or later" OFF)

if(BACKSWEEP_CUDA)
  set(chosen_architectures "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  if(chosen_architectures STREQUAL "")
    # A card with no code of its own compiles the PTX for 90 at the first call, which is slow.
    set(architectures 75-real 80-real 90)
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND architectures 100-real 120-real) # Blackwell
    endif()
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures" FORCE)
  endif()
endif()
