#pragma once

namespace clsan {

// A process in the launcher's group. A signal that reaches it too was sent to the whole group, which the
// launcher cannot tell from the signal itself.
class Witness {
 public:
  // The signals to ask about must be blocked by now.
  Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness();

  bool AlsoGot(int signal) const;

 private:
  int socket_ = -1;
  int process_ = -1;
};

}  // namespace clsan
