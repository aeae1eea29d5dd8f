/* A function on a stack of its own, which runs until it yields. */
#ifndef EMULATOR_FIBER_H
#define EMULATOR_FIBER_H

namespace emulator {

class Fiber {
  public:
    /* `body` starts at the first resume(), and must not return. */
    explicit Fiber(void (*body)());
    void resume();
    static void yield();

  private:
    static void enter();
    void *place[5]; /* for __builtin_setjmp */
};

} // namespace emulator

#endif
