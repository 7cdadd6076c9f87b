! A module's procedure, one inside it, an external one, and an OpenMP region.
module heat_flow
  real, volatile :: sink
contains
  subroutine take_step()
    call inner()
    !$omp parallel
    sink = sink + 1
    !$omp end parallel
  contains
    subroutine inner()
      sink = sink * 2
    end subroutine
  end subroutine
end module

subroutine outside()
  use heat_flow
  sink = 3
end subroutine

program simulation
  use heat_flow
  call take_step()
  call outside()
end program
