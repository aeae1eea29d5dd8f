add_library(backsweep_steps STATIC
  cells.c columns.c discounts.c endings.c estimate.c fillers.c names.c order.c parts.c plain.c
  prepare.c sequence.c settle.c store.c weak_ids.c)
target_link_libraries(backsweep_steps PUBLIC backsweep_text backsweep::backsweep_static)
if(UNIX)
  target_link_libraries(backsweep_steps PRIVATE m)
endif()
