include(${CMAKE_CURRENT_LIST_DIR}/../analysis/library.cmake)

# The parts that the unit tests call are a library.
set(tested counters.c event_names.c events.c kernel.c machine.c queue.c rings.c system.c)
list(TRANSFORM tested PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
add_library(rcollect-events STATIC ${tested})
target_link_libraries(rcollect-events PUBLIC tools-analysis Threads::Threads)

list(REMOVE_ITEM sources ${tested})
set_target_properties(${tool} PROPERTIES SOURCES "${sources}")
target_link_libraries(${tool} PRIVATE rcollect-events result-pipeline Threads::Threads)
