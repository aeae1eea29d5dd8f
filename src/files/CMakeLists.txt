add_library(backsweep_files STATIC
  extend.c fields.c formats.c list.c load.c log.c model_file.c model_making.c model_writing.c
  policy_file.c rows.c values_file.c visits.c)
target_link_libraries(backsweep_files PUBLIC backsweep_steps)
