from baho.report.numbers import alike as alike
