# Results must not depend on where the compiler chooses to fuse a multiply and an add.
add_library(backsweep_settings INTERFACE)
target_include_directories(backsweep_settings INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_compile_options(backsweep_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-trapping-math;-fno-math-errno>")

file(GLOB sources CONFIGURE_DEPENDS api/*.c audit/*.c audit/formula/*.c core/*.c cpu/*.c
     mdp/*/*.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/*_kernels.c) # compiled for each instruction set
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu)
list(REMOVE_ITEM sources ${kernel_sources})

add_library(backsweep_objects OBJECT ${sources} core/os/machine_${os}.c)
target_link_libraries(backsweep_objects PRIVATE backsweep_settings)
target_compile_definitions(backsweep_objects PRIVATE
  BSW_BUILDING_LIBRARY BSW_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:backsweep_objects>)

# Ask the compiler, which knows the target even when cross-compiling.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" BACKSWEEP_TARGETS_X86_64)
check_symbol_exists(__aarch64__ "" BACKSWEEP_TARGETS_ARM64)
set(instruction_sets scalar)
if(BACKSWEEP_SIMD AND BACKSWEEP_TARGETS_X86_64)
  list(APPEND instruction_sets sse2 avx2 avx512)
elseif(BACKSWEEP_SIMD AND BACKSWEEP_TARGETS_ARM64)
  list(APPEND instruction_sets neon)
endif()
set(instruction_sets ${instruction_sets} PARENT_SCOPE) # for the tests
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
if(BACKSWEEP_ZIG)
  list(APPEND avx512_flags -mevex512) # Zig turns off every feature that is not named
endif()

# The sweeps say what to unroll. -O3, or unrolling the fallbacks, makes them four times as slow to
# compile.
if(NOT BACKSWEEP_SANITIZE)
  set_source_files_properties(cpu/across_kernels.c cpu/along_kernels.c cpu/gradient_kernels.c
    cpu/gradient.c PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()

foreach(isa IN LISTS instruction_sets)
  add_library(backsweep_${isa} OBJECT ${kernel_sources})
  target_link_libraries(backsweep_${isa} PRIVATE backsweep_settings)
  target_compile_definitions(backsweep_${isa} PRIVATE
    BSW_ISA=${isa} BSW_SIMD_HEADER="cpu/simd/${isa}.h")
  target_compile_options(backsweep_${isa} PRIVATE ${${isa}_flags})
  target_compile_definitions(backsweep_objects PRIVATE BSW_HAS_${isa})
  list(APPEND objects $<TARGET_OBJECTS:backsweep_${isa}>)
endforeach()
# Beside vector kernels, the scalar ones run only if BACKSWEEP_ISA asks for them.
set(built_for_size "")
if(NOT instruction_sets STREQUAL "scalar")
  list(APPEND built_for_size scalar)
endif()
if("sse2" IN_LIST instruction_sets AND NOT BACKSWEEP_FAST_SSE2)
  list(APPEND built_for_size sse2)
  target_compile_definitions(backsweep_sse2 PRIVATE BSW_SMALL_CODE=)
endif()
foreach(isa IN LISTS built_for_size)
  target_compile_definitions(backsweep_${isa} PRIVATE BSW_NO_INSTANCES)
  target_compile_options(backsweep_${isa} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()

set(system_libraries m)
if(BACKSWEEP_CUDA)
  add_library(backsweep_cuda OBJECT ${cuda_sources})
  target_link_libraries(backsweep_cuda PRIVATE backsweep_settings)
  # The host code then needs no C++ runtime, so C programs link it as they are.
  target_compile_options(backsweep_cuda PRIVATE
    -Xcompiler=-fno-exceptions,-fno-threadsafe-statics,-fvisibility=hidden
    $<$<BOOL:${BACKSWEEP_WERROR}>:--Werror=all-warnings>)
  # sweep.cu takes longer than the rest together, so its architectures are compiled side by side.
  target_compile_options(backsweep_cuda PRIVATE --threads=0)
  target_compile_definitions(backsweep_objects PRIVATE BSW_HAS_CUDA)
  # One object with a private copy of CUDA's runtime, so that programs need no toolkit to link it.
  # That runtime looks for the driver at the first call on a GPU, not when it is loaded.
  set(sealed ${CMAKE_CURRENT_BINARY_DIR}/cuda_back_end.o)
  add_custom_command(OUTPUT ${sealed}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${sealed}
            $<TARGET_OBJECTS:backsweep_cuda> $<TARGET_FILE:CUDA::cudart_static>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=bsw_* ${sealed}
    DEPENDS backsweep_cuda $<TARGET_OBJECTS:backsweep_cuda>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(backsweep_sealed DEPENDS ${sealed})
  list(APPEND objects ${sealed})
  list(APPEND system_libraries ${CMAKE_DL_LIBS} rt)
endif()

add_library(backsweep SHARED ${objects})
add_library(backsweep_static STATIC ${objects})
set_target_properties(backsweep PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
foreach(library backsweep backsweep_static)
  add_library(backsweep::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME backsweep LINKER_LANGUAGE C)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${system_libraries})
  if(BACKSWEEP_CUDA)
    add_dependencies(${library} backsweep_sealed)
  endif()
endforeach()

# For the command and the extension. The library itself opens no file of a user's.
add_library(backsweep_os STATIC EXCLUDE_FROM_ALL
  core/os/console_${os}.c core/os/files_${os}.c core/os/programs_${os}.c)
target_include_directories(backsweep_os PUBLIC .)
target_link_libraries(backsweep_os INTERFACE backsweep_static) # which has machine_*.c
