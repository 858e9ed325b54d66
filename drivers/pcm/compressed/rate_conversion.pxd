from chiplane.dsp.converter cimport convert_frames, locate_output_frame, plan_conversion
from chiplane.dsp.source cimport reset_source
