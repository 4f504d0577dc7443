import threading
import weakref

import numpy as np

from lp.runtime.helper_threads import Helper


def test_a_cancelled_job_frees_its_arrays_while_the_helper_is_held_up():
    helper = Helper.take()
    go_on = threading.Event()
    helper.start(go_on.wait)
    first = helper.job
    array = np.zeros(3)
    alive = weakref.ref(array)
    helper.start(array.sum)
    del array
    assert helper.job.cancel()
    is_freed = alive() is None
    go_on.set()
    first.result()
    Helper.idle.append(helper)
    assert is_freed
