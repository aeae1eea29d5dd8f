# Reading and writing logs, models, policies and values. Private: nothing here is installed or exported.
add_library(backsweep_logs STATIC
  cells.c columns.c dialect.c endings.c estimate.c extend.c fields.c fillers.c labels.c list.c
  load.c log.c model_file.c names.c order.c policy_file.c report.c runs.c steps.c table.c text.c
  values_file.c visits.c writer.c)
target_include_directories(backsweep_logs
  INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/.. PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(backsweep_logs
  PUBLIC _DEFAULT_SOURCE _DARWIN_C_SOURCE _XOPEN_SOURCE=700 _FILE_OFFSET_BITS=64)

find_package(Iconv REQUIRED)
target_link_libraries(backsweep_logs PRIVATE Iconv::Iconv backsweep::backsweep_static)

# C++17 converts numbers faster than libc. Its runtime is linked statically, so that the result runs
# where there is no C++. A C++ compiler of another make might not match the C compiler's sanitizers.
if(BACKSWEEP_CHARCONV AND CMAKE_CXX_COMPILER_ID STREQUAL CMAKE_C_COMPILER_ID)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/main.cpp "int main() {}\n")
  try_compile(BACKSWEEP_HAVE_CHARCONV ${CMAKE_CURRENT_BINARY_DIR}/charconv
    SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/charconv.cpp ${CMAKE_CURRENT_BINARY_DIR}/main.cpp
    LINK_OPTIONS -static-libstdc++ -static-libgcc CXX_STANDARD 17)
endif()
if(BACKSWEEP_CHARCONV AND BACKSWEEP_HAVE_CHARCONV)
  message(STATUS "Numbers in text: C++17 charconv")
  target_sources(backsweep_logs PRIVATE charconv.cpp)
  set_target_properties(backsweep_logs PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)
  target_link_options(backsweep_logs INTERFACE -static-libstdc++ -static-libgcc)
else()
  message(STATUS "Numbers in text: libc")
  target_sources(backsweep_logs PRIVATE charconv_libc.c)
endif()
