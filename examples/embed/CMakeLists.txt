cmake_minimum_required(VERSION 3.21)
project(simulation LANGUAGES C)

find_package(ballast 0.2 REQUIRED)
add_executable(simulation simulation.c)
target_link_libraries(simulation PRIVATE ballast::ballast)
