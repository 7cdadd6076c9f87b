! Each thread has its own 3.2 MB of this array.
program threadprivate
  use iso_c_binding
  implicit none
  interface
    subroutine probe_tick(bytes) bind(c)
      import c_long
      integer(c_long), value :: bytes
    end subroutine
  end interface
  real(8), save :: work(400000)
  !$omp threadprivate(work)

  work = 1
  call probe_tick(8_c_long)
  print '(i0)', nint(sum(work))
end program
