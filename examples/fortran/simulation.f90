! A Fortran simulation that rebalances its own events in memory.
!
!     mpifort simulation.f90 $(pkg-config --libs ballast) && mpirun -n 3 ./a.out

! The parts of ballast.h that the program calls. Handles are type(c_ptr), and a status of 0 is success.
module ballast
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: ballast_float64 = 1

  interface
    integer(c_int) function ballast_context_create_fortran(comm, context) bind(c)
      import
      integer(c_int), value :: comm
      type(c_ptr), intent(out) :: context
    end function

    type(c_ptr) function ballast_context_message(context) bind(c)
      import
      type(c_ptr), value :: context
    end function

    integer(c_int) function ballast_table_create(context, values, kind, rows, columns, table) bind(c)
      import
      type(c_ptr), value :: context
      real(c_double), intent(in) :: values(*)
      integer(c_int), value :: kind, columns
      integer(c_int64_t), value :: rows
      type(c_ptr), intent(out) :: table
    end function

    integer(c_int) function ballast_table_set_labels(context, table, labels) bind(c)
      import
      type(c_ptr), value :: context, table
      integer(c_int64_t), intent(in) :: labels(*)
    end function

    integer(c_int) function ballast_resample(context, table, methods, options, outcome) bind(c)
      import
      type(c_ptr), value :: context, table
      character(kind=c_char), intent(in) :: methods(*)
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(out) :: outcome
    end function

    type(c_ptr) function ballast_result_array(outcome, name, kind, rows, columns) bind(c)
      import
      type(c_ptr), value :: outcome
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: kind
      integer(c_int64_t), intent(out) :: rows, columns
    end function

    subroutine ballast_result_destroy(outcome) bind(c)
      import
      type(c_ptr), value :: outcome
    end subroutine

    subroutine ballast_table_destroy(table) bind(c)
      import
      type(c_ptr), value :: table
    end subroutine

    subroutine ballast_context_destroy(context) bind(c)
      import
      type(c_ptr), value :: context
    end subroutine

    subroutine puts(text) bind(c)
      import
      type(c_ptr), value :: text
    end subroutine
  end interface
end module

program simulation
  use mpi_f08
  use ballast
  implicit none

  integer, parameter :: events = 3000, columns = 2
  ! Options are C strings, in a list that ends with a null pointer.
  character(kind=c_char, len=8), target :: k = "k=3" // c_null_char, seed = "seed=1" // c_null_char
  real(c_double), allocatable :: features(:, :)
  integer(c_int64_t), allocatable :: labels(:)
  integer(c_int64_t), pointer :: new_labels(:)
  integer(c_int64_t) :: new_rows, width
  integer(c_int) :: kind
  type(c_ptr) :: context, table, outcome, array
  integer :: rank, ranks, first, rows, i, event, counts(2)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  first = events * rank / ranks
  rows = events * (rank + 1) / ranks - first

  ! One event in 20 is signal. A row's values lie together, so the row is the last index.
  allocate (features(columns, rows), labels(rows))
  do i = 1, rows
    event = first + i - 1
    labels(i) = merge(1, 0, mod(event, 20) == 0)
    features(1, i) = mod(event * 37, 101) + 50 * int(labels(i))
    features(2, i) = mod(event * 61, 103)
  end do

  ! With `use mpi`, a communicator is an integer already.
  call check(ballast_context_create_fortran(MPI_COMM_WORLD%MPI_VAL, context))
  call check(ballast_table_create(context, features, ballast_float64, int(rows, c_int64_t), &
                                  columns, table))
  call check(ballast_table_set_labels(context, table, labels))
  call check(ballast_resample(context, table, "smote" // c_null_char, &
                              [c_loc(k), c_loc(seed), c_null_ptr], outcome))

  array = ballast_result_array(outcome, "label" // c_null_char, kind, new_rows, width)
  call c_f_pointer(array, new_labels, [new_rows])
  counts = [count(new_labels == 0), count(new_labels == 1)]
  call MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print '(i0, " background and ", i0, " signal events")', counts

  call ballast_result_destroy(outcome)
  call ballast_table_destroy(table)
  call ballast_context_destroy(context)
  call MPI_Finalize()

contains

  ! Every rank gets the same status, so all can stop together.
  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == 0) return
    if (rank == 0) call puts(ballast_context_message(context))
    call MPI_Finalize()
    stop 1
  end subroutine
end program
