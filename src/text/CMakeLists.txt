# Bytes to cells and back. Private, like steps and files: nothing here is installed or exported.
add_library(backsweep_text STATIC
  cells.c decimal.c header.c labels.c report.c table.c text.c utf16.c writer.c)
target_include_directories(backsweep_text PUBLIC ..)
target_link_libraries(backsweep_text PUBLIC backsweep_os)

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
  target_sources(backsweep_text PRIVATE charconv.cpp)
  set_target_properties(backsweep_text PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)
  target_link_options(backsweep_text INTERFACE -static-libstdc++ -static-libgcc)
else()
  message(STATUS "Numbers in text: libc")
  target_sources(backsweep_text PRIVATE charconv_libc.c)
endif()
